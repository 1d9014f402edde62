// The page's elements, its one line of news, and the keys and drops that reach them.

export const $ = (id) => document.getElementById(id);
export const label = (id, text) => ($(id).firstElementChild.textContent = text);
export const chosen = (id) => $(id).querySelector("[aria-pressed=true]").value;

/** A screen reader reads the line whenever it is set, so the same text is not set again. */
export function report(text, tone = "muted") {
  if ($("status").textContent !== text) $("status").textContent = text;
  $("status").className = tone;
}

export function fail(error) {
  report(error.message, "bad");
}

export function button(text, onclick, more = {}) {
  return Object.assign(document.createElement("button"), { textContent: text, onclick, ...more });
}

export function onChoice(id, choose) {
  for (const choice of $(id).children) {
    choice.onclick = () => {
      for (const each of $(id).children) each.ariaPressed = each === choice;
      choose(choice.value);
    };
  }
}

export function onToggle(id, set) {
  $(id).onclick = () => set(($(id).ariaPressed = $(id).ariaPressed !== "true"));
}

/** For a file that is chosen or dropped. */
export function onFile(open) {
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    if ($("file").files.length) open($("file").files[0]);
    $("file").value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      const [file] = event.dataTransfer.files;
      if (type !== "drop" || !file || $("sources").disabled) return;
      const folder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
      if (folder) report(`${file.name} is a folder. Drop one sound file from inside it.`, "bad");
      else open(file);
    });
  }
}

addEventListener("unhandledrejection", ({ reason }) => fail(reason));
// Space presses the button that the keyboard has reached. After a click, it is free to play.
addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  const key = event.key === " " ? "Space" : event.key;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}" i]:enabled`);
  if (!target || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Space" && event.target.matches("button, summary")) return;
  event.preventDefault();
  if (!event.repeat) target.click();
});
$("enlarge").hidden = !document.fullscreenEnabled;
$("enlarge").onclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen());
