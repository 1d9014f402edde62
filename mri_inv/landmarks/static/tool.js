// The marking page: what is selected and shown, and the mouse and keys that change it.

import { Marks, request } from "./marks.js";
import { drawCloseUp, drawMarkers, drawWhole, fromReference, normalise, shade } from "./picture.js";

const FLICKER_MS = 400;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const MAGENTA = [1, 0, 1];
const GREEN = [0, 1, 0];

const $ = (id) => document.getElementById(id);
const fixed = (value, digits) => value?.toFixed(digits).replace(/^-(?=[0.]*$)/, "") ?? "–";

async function load() {
  const state = await (await request("state")).json();
  const images = state.heads.map(async (_, index) =>
    normalise(await (await request(`images/${index}`)).arrayBuffer()),
  );
  return [state, await Promise.all(images)];
}

function report(text, tone = "muted") {
  $("status").textContent = text;
  $("status").className = `grow ${tone}`;
}

const [loaded, images] = await load().catch((error) => {
  report(error.message, "bad");
  throw error;
});
const marks = new Marks(loaded, () => {
  if (marks.error) report(`Not saved: ${marks.error}. Trying again…`, "bad");
  else report(marks.unsaved.size ? "Saving…" : `Saved in ${marks.state.file}`);
  render();
});
const landmarks = Object.keys(loaded.targets);
const byName = [...loaded.heads.keys()];
const view = { index: loaded.reference, landmark: landmarks[0], order: byName, mode: "", blink: false };

const head = (index = view.index) => marks.state.heads[index];
const selection = () => (view.landmark === "all" ? landmarks : [view.landmark]);
const ownCount = (index) => landmarks.filter((name) => marks.point(index, name).placed_by === "person").length;

function picture(index, tint) {
  const [black, white, gamma] = ["black", "white", "gamma"].map((id) => $(id).valueAsNumber);
  return shade(images[index], head(index).size, { black, white, gamma }, tint);
}

function renderPicture() {
  const { size } = head();
  const here = (tint) => ({ image: picture(view.index, tint) });
  const reference = (tint) => ({ image: picture(loaded.reference, tint), matrix: fromReference(head()) });
  const show = (caption, ...layers) => {
    $("showing").textContent = caption;
    drawWhole($("picture"), size, layers);
  };
  $("stage").style.setProperty("--aspect", size[0] / size[1]);
  if (view.mode === "overlay") show("Green: this file. Magenta: the reference. Grey: both.", here(GREEN), reference(MAGENTA));
  else if (view.mode === "flicker" && view.blink) show("Reference, fitted to this file", reference());
  else show(view.mode && "This file", here());
}

function renderLandmarks() {
  const target = (name) => new DOMPoint(...marks.state.targets[name]);
  const markers = landmarks.map((landmark) => ({
    landmark,
    point: marks.point(view.index, landmark),
    target: head().fit && target(landmark).matrixTransform(fromReference(head())),
    selected: selection().includes(landmark),
  }));
  drawMarkers($("points"), head().size, markers);
  for (const { landmark, point, selected } of markers) {
    const who = point.placed_by === "person" ? "yours" : "proposal";
    const output = $("landmarks").querySelector(`[data-landmark=${landmark}] output`);
    output.textContent = `${who} · ${fixed(point.x, 1)}, ${fixed(point.y, 1)}`;
    $("guide").querySelector(`[data-landmark=${landmark}]`).classList.toggle("selected", selected);
  }
  for (const button of $("landmarks").children) button.ariaPressed = button.dataset.landmark === view.landmark;
  const chosen = $("landmarks").querySelector("[aria-pressed=true]");
  const colour = getComputedStyle(chosen).getPropertyValue("--mark");
  const [first] = selection();
  $("hint").textContent = chosen.dataset.guide;
  drawCloseUp($("close-reference"), picture(loaded.reference), target(first), colour);
  drawCloseUp($("close-here"), picture(view.index), marks.point(view.index, first), colour);
}

function advice() {
  if (view.index === loaded.reference) return "This is the reference. Mark it once, and its points are proposed for all other files.";
  if (!head().fit) return "Move the five points into place, or accept them.";
  if (ownCount(view.index) && ownCount(loaded.reference) < landmarks.length) {
    return "The reference is not fully marked, so its points follow yours. Mark it too, for your points to correct the fit.";
  }
  return "Flicker against the reference: the nose and skull should stand still.";
}

function renderFit() {
  const { name, fit, problems } = head();
  $("name").textContent = view.index === loaded.reference ? `${name} (reference)` : name;
  for (const id of ["shift", "degrees", "residual", "match"]) $(id).textContent = fixed(fit?.[id], 2);
  $("advice").textContent = problems.join(". ") || advice();
  $("advice").className = problems.length ? "warn" : "muted";
}

const rows = byName.map((index) => {
  const row = Object.assign(document.createElement("button"), { className: "columns number" });
  row.append(...Array.from({ length: 4 }, () => document.createElement("span")));
  row.addEventListener("click", () => open(index));
  return row;
});

function renderFiles() {
  rows.forEach((row, index) => {
    const { name, fit, problems } = head(index);
    const own = ownCount(index);
    const sign = own === landmarks.length ? "●" : own ? "◐" : "○";
    const shift = index === loaded.reference ? "ref" : fixed(fit?.shift, 1);
    [problems.length ? "!" : sign, name, shift, fixed(fit?.match, 2)].forEach((text, column) => {
      row.children[column].textContent = text;
    });
    row.title = `${own} of ${landmarks.length} points are yours`;
    row.ariaCurrent = index === view.index;
    row.classList.toggle("warn", problems.length > 0);
  });
  const done = byName.filter((index) => ownCount(index) === landmarks.length);
  $("progress").textContent = `${done.length} of ${rows.length} marked`;
}

function render() {
  renderPicture();
  renderLandmarks();
  renderFit();
  renderFiles();
  $("undo").disabled = !marks.past.length;
  $("redo").disabled = !marks.future.length;
  $("worst").ariaPressed = view.order !== byName;
  for (const mode of ["flicker", "overlay"]) $(mode).ariaPressed = view.mode === mode;
}

function change(settings) {
  Object.assign(view, settings);
  render();
}

function open(index = view.index) {
  change({ index });
  rows[index].scrollIntoView({ block: "nearest" });
}

// The order is fixed when it is chosen, so that a file does not run away while it is mended.
function arrange(order) {
  view.order = order;
  $("files").replaceChildren(...order.map((index) => rows[index]));
}

function toggleWorstFirst() {
  const quality = (index) => (head(index).fit?.match ?? -2) - 2 * head(index).problems.length;
  const sorting = view.order === byName;
  arrange(sorting ? byName.toSorted((a, b) => quality(a) - quality(b)) : byName);
  open(sorting ? view.order[0] : view.index);
}

function moveBy(names, dx, dy, options) {
  const round = (value) => Math.round(value * 1e4) / 1e4;
  const edits = names.map((landmark) => {
    const { x, y } = marks.point(view.index, landmark);
    return { index: view.index, landmark, point: { x: round(x + dx), y: round(y + dy), placed_by: "person" } };
  });
  marks.edit(edits, options);
}

const step = (by) => open(view.order[view.order.indexOf(view.index) + by]);
const toggleMode = (mode) => change({ mode: view.mode === mode ? "" : mode });
const unmark = () => marks.edit(selection().map((landmark) => ({ index: view.index, landmark, point: null })));
const actions = {
  n: () => step(1),
  p: () => step(-1),
  pagedown: () => step(1),
  pageup: () => step(-1),
  z: () => open(marks.undo()?.index),
  y: () => open(marks.redo()?.index),
  f: () => toggleMode("flicker"),
  o: () => toggleMode("overlay"),
  w: toggleWorstFirst,
  enter: () => moveBy(landmarks, 0, 0),
  delete: unmark,
  backspace: unmark,
};
for (const { dataset } of $("landmarks").children) actions[dataset.key] = () => change({ landmark: dataset.landmark });
for (const button of document.querySelectorAll("[data-key]")) button.addEventListener("click", actions[button.dataset.key]);

let drag = null;

addEventListener("keydown", (event) => {
  const pressed = event.key.toLowerCase();
  const key = pressed === "z" && event.shiftKey ? "y" : pressed;
  const forBrowser = event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(key));
  const forControl = event.target.matches(key === "enter" ? "button, a" : "input") && (key === "enter" || key in ARROWS);
  if (drag || forBrowser || forControl) return;
  if (key in ARROWS) {
    const [dx, dy] = ARROWS[key].map((sign) => sign * (event.shiftKey ? 1 : 0.1));
    moveBy(selection(), dx, dy);
  } else if (key in actions) actions[key]();
  else return;
  event.preventDefault();
});

// A control keeps the keys only if it was reached by Tab.
addEventListener("pointerup", () => document.activeElement.blur());

function pointer(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("points").getScreenCTM().inverse());
  const inside = (value, side) => Math.min(Math.max(value, -0.5), side - 0.5);
  return { x: inside(x, head().size[0]), y: inside(y, head().size[1]) };
}

$("stage").addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  const grabbed = event.target.closest("[data-landmark]")?.dataset.landmark;
  const at = pointer(event);
  const places = !grabbed && view.landmark !== "all";
  drag = { at, moved: places };
  $("stage").setPointerCapture(event.pointerId);
  if (places) {
    const { x, y } = marks.point(view.index, view.landmark);
    moveBy(selection(), at.x - x, at.y - y);
  } else if (view.landmark !== "all") change({ landmark: grabbed });
});

$("stage").addEventListener("pointermove", (event) => {
  if (!drag) return;
  const at = pointer(event);
  if (at.x === drag.at.x && at.y === drag.at.y) return;
  moveBy(selection(), at.x - drag.at.x, at.y - drag.at.y, { continues: drag.moved });
  drag = { at, moved: true };
});

$("stage").addEventListener("lostpointercapture", () => (drag = null));
$("contrast").addEventListener("input", render);
$("import").addEventListener("click", () => $("table").click());
$("table").addEventListener("change", async ({ target }) => {
  await marks.importTable(target.files[0]).then(
    () => report(marks.state.note, "good"),
    (error) => report(`Nothing was imported. ${error.message}`, "bad"),
  );
  target.value = "";
  render();
});
addEventListener("resize", renderPicture);
addEventListener("beforeunload", (event) => marks.unsaved.size && event.preventDefault());
setInterval(() => {
  view.blink = !view.blink;
  if (view.mode === "flicker") renderPicture();
}, FLICKER_MS);

document.title = `Landmarks of ${loaded.speaker}`;
$("speaker").textContent = loaded.speaker;
$("export").download = `${loaded.speaker}-landmarks.csv`;
arrange(byName);
marks.onChange();
