// The marking page: what is selected and shown, and the mouse and keys that change it.

import { Marks, sameHead, sameSpot, spotOf } from "./marks.js";
import { element, renderNotices, renderStatus, report } from "./notices.js";
import { drawCloseUp, drawMarkers, drawWhole, fromReference, shade } from "./picture.js";
import { isPressed, listen, release } from "./pointer.js";

const FLICKER_MS = 400;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const MAGENTA = [1, 0, 1];
const GREEN = [0, 1, 0];

const $ = (id) => document.getElementById(id);
const fixed = (value, digits) => value?.toFixed(digits).replace(/^-(?=[0.]*$)/, "") ?? "–";

const marks = new Marks();
await new Promise((loaded) => {
  marks.onChange = () => (marks.state ? loaded() : marks.error && renderStatus(marks));
  marks.start();
});

const landmarks = Object.keys(marks.state.targets);
const view = {
  recording: null, // this and those in `order` stand for the heads of the same name and content
  gone: "", // the recording that vanished from view; nothing is marked until another is chosen
  landmark: landmarks[0],
  order: [],
  worstFirst: false,
  mode: "",
  blink: false,
  done: "",
};

const head = () => marks.head(view.recording);
const reference = () => marks.state.heads.find(({ name }) => name === marks.state.reference);
const pointOf = (landmark, recording = view.recording) => marks.point(spotOf(recording, landmark));
const selection = () => (view.landmark === "all" ? landmarks : [view.landmark]);
const ownCount = (recording) => landmarks.filter((name) => pointOf(name, recording).placed_by === "person").length;

function picture({ digest, size }, tint) {
  const [black, white, gamma] = ["black", "white", "gamma"].map((id) => $(id).valueAsNumber);
  return shade(marks.images.get(digest), size, { black, white, gamma }, tint);
}

function renderPicture() {
  const { size } = head();
  const here = (tint) => ({ image: picture(head(), tint) });
  const fitted = (tint) => ({ image: picture(reference(), tint), matrix: fromReference(head()) });
  const show = (caption, ...layers) => {
    $("showing").textContent = caption;
    drawWhole($("picture"), size, layers);
  };
  $("stage").style.setProperty("--aspect", size[0] / size[1]);
  if (view.mode === "overlay") show("Green: this file. Magenta: the reference. Grey: both.", here(GREEN), fitted(MAGENTA));
  else if (view.mode === "flicker" && view.blink) show("Reference, fitted to this file", fitted());
  else show(view.mode && "This file", here());
}

function renderLandmarks() {
  const target = (name) => new DOMPoint(...marks.state.targets[name]);
  const inConflict = (spot) => marks.unsaved.some((edit) => edit.outcome === "conflict" && sameSpot(edit, spot));
  const markers = landmarks.map((landmark) => ({
    landmark,
    point: pointOf(landmark),
    saved: inConflict(spotOf(head(), landmark)) && head().points[landmark],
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
  drawCloseUp($("close-reference"), picture(reference()), target(first), colour);
  drawCloseUp($("close-here"), picture(head()), pointOf(first), colour);
}

function advice() {
  if (head() === reference()) return "This is the reference. Mark it once, and its points are proposed for all other files.";
  if (!head().fit) return "Move the five points into place, or accept them.";
  if (ownCount(head()) && ownCount(reference()) < landmarks.length) {
    return "The reference is not fully marked, so its points follow yours. Mark it too, for your points to correct the fit.";
  }
  return "Flicker against the reference: the nose and skull should stand still.";
}

function renderFit() {
  const { name, fit, problems } = head();
  $("name").textContent = head() === reference() ? `${name} (reference)` : name;
  for (const id of ["shift", "degrees", "residual", "match"]) $(id).textContent = fixed(fit?.[id], 2);
  $("advice").textContent = problems.join(". ") || advice();
  $("advice").className = problems.length ? "warn" : "muted";
}

function renderFiles() {
  view.order.forEach((recording, index) => {
    const row = $("files").children[index];
    const { name, fit, problems } = marks.head(recording);
    const own = ownCount(recording);
    const sign = own === landmarks.length ? "●" : own ? "◐" : "○";
    const shift = name === marks.state.reference ? "ref" : fixed(fit?.shift, 1);
    [problems.length ? "!" : sign, name, shift, fixed(fit?.match, 2)].forEach((text, column) => {
      row.children[column].textContent = text;
    });
    row.title = `${own} of ${landmarks.length} points are yours`;
    row.ariaCurrent = sameHead(recording, view.recording);
    row.classList.toggle("warn", problems.length > 0);
  });
  const done = view.order.filter((recording) => ownCount(recording) === landmarks.length);
  $("progress").textContent = `${done.length} of ${view.order.length} marked`;
}

function renderSpeaker() {
  const { speaker, leftOut } = marks.state;
  document.title = `Landmarks of ${speaker}`;
  $("speaker").textContent = speaker;
  $("export").download = `${speaker}-landmarks.csv`;
  $("left-out").hidden = !leftOut.length;
  $("left-out").replaceChildren(element("h2", {}, `${leftOut.length} left out`), ...leftOut.map((line) => element("p", {}, line)));
}

function render() {
  renderPicture();
  renderLandmarks();
  renderFit();
  renderFiles();
  $("gone").hidden = !view.gone;
  $("gone-name").textContent = view.gone;
  $("undo").disabled = !marks.past.length;
  $("redo").disabled = !marks.future.length;
  $("worst").ariaPressed = view.worstFirst;
  for (const mode of ["flicker", "overlay"]) $(mode).ariaPressed = view.mode === mode;
}

function change(settings) {
  Object.assign(view, settings);
  render();
}

const position = () => view.order.findIndex((recording) => sameHead(recording, view.recording));

function open(recording) {
  if (recording && marks.head(recording)) change({ recording, gone: "" });
  const [row, list] = [$("files").children[position()], $("files")].map((node) => node.getBoundingClientRect());
  $("files").scrollTop += Math.min(row.top - list.top, 0) + Math.max(row.bottom - list.bottom, 0);
}

// The order is fixed when it is chosen, so that a file does not run away while it is mended.
function arrange() {
  const quality = ({ fit, problems }) => (fit?.match ?? -2) - 2 * problems.length;
  const row = (recording) => {
    const cells = Array.from({ length: 4 }, () => element("span"));
    return element("button", { className: "columns number", onclick: () => open(recording) }, ...cells);
  };
  view.order = view.worstFirst ? marks.state.heads.toSorted((a, b) => quality(a) - quality(b)) : marks.state.heads;
  $("files").replaceChildren(...view.order.map(row));
}

function toggleWorstFirst() {
  view.worstFirst = !view.worstFirst;
  arrange();
  open(view.worstFirst ? view.order[0] : view.recording);
}

function show(spot) {
  view.landmark = spot.landmark;
  open(spot);
}

// A restarted server may show other recordings, or another speaker.
function refresh() {
  if (view.order.length !== marks.state.heads.length || !view.order.every((each) => marks.head(each))) arrange();
  if (!view.recording || !head()) {
    release();
    if (view.recording) view.gone ||= view.recording.name;
    view.recording = reference();
  }
  renderSpeaker();
  renderStatus(marks, view.done);
  renderNotices(marks, show);
  render();
}

function edit(spots, options) {
  view.done = "";
  return marks.edit(spots, options);
}

function moveBy(names, dx, dy, options) {
  const round = (value) => Math.round(value * 1e4) / 1e4;
  const moved = ({ x, y }) => ({ x: dx ? round(x + dx) : x, y: dy ? round(y + dy) : y, placed_by: "person" });
  return !view.gone && edit(names.map((landmark) => ({ ...spotOf(head(), landmark), point: moved(pointOf(landmark)) })), options);
}

function travel(direction) {
  view.done = "";
  open(marks[direction]());
}

const step = (by) => open(view.order[position() + by]);
const toggleMode = (mode) => change({ mode: view.mode === mode ? "" : mode });
const unmark = () => !view.gone && edit(selection().map((landmark) => ({ ...spotOf(head(), landmark), point: null })));
const actions = {
  n: () => step(1),
  p: () => step(-1),
  pagedown: () => step(1),
  pageup: () => step(-1),
  z: () => travel("undo"),
  y: () => travel("redo"),
  f: () => toggleMode("flicker"),
  o: () => toggleMode("overlay"),
  w: toggleWorstFirst,
  enter: () => moveBy(landmarks, 0, 0),
  delete: unmark,
  backspace: unmark,
};
for (const { dataset } of $("landmarks").children) actions[dataset.key] = () => change({ landmark: dataset.landmark });
for (const button of document.querySelectorAll("[data-key]")) button.addEventListener("click", actions[button.dataset.key]);

addEventListener("keydown", (event) => {
  const pressed = event.key.toLowerCase();
  const key = pressed === "z" && event.shiftKey ? "y" : pressed;
  const forBrowser = event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(key));
  const forControl = event.target.matches(key === "enter" ? "button, a" : "input") && (key === "enter" || key in ARROWS);
  if (isPressed() || forBrowser || forControl) return;
  if (key in ARROWS) {
    const [dx, dy] = ARROWS[key].map((sign) => sign * (event.shiftKey ? 1 : 0.1));
    moveBy(selection(), dx, dy);
  } else if (key in actions) actions[key]();
  else return;
  event.preventDefault();
});

// A control keeps the keys only if it was reached by Tab.
addEventListener("pointerup", () => document.activeElement.blur());

listen({
  choose(ring) {
    if (view.landmark === "all") return ring && pointOf(ring);
    if (ring) change({ landmark: ring });
    return pointOf(view.landmark);
  },
  moveBy: (dx, dy, options) => moveBy(selection(), dx, dy, options),
});
$("go-on").addEventListener("click", () => open(view.recording));
$("contrast").addEventListener("input", render);
$("import").addEventListener("click", () => $("table").click());
$("table").addEventListener("change", async ({ target }) => {
  try {
    const table = await marks.readTable(target.files[0]);
    edit(table.marks);
    view.done = `Imported ${table.summary}`;
    refresh();
  } catch (error) {
    report(`Nothing was imported. ${error.message}`, "bad");
  }
  target.value = "";
});
addEventListener("resize", renderPicture);
addEventListener("beforeunload", (event) => marks.unsaved.size && event.preventDefault());
setInterval(() => {
  view.blink = !view.blink;
  if (view.mode === "flicker") renderPicture();
}, FLICKER_MS);

marks.onChange = refresh;
refresh();
