// What has become of the marks: the status line, and a notice for whatever needs the user.

import { portsWithUnsavedMarks } from "./waiting.js";

const $ = (id) => document.getElementById(id);
const count = (edits) => (edits.length === 1 ? "1 change" : `${edits.length} changes`);
const names = (edits) => [...new Set(edits.map((edit) => edit.name))].join(", ");
const place = (mark) => (mark ? `${mark.x.toFixed(1)}, ${mark.y.toFixed(1)}` : "no mark");
const refused = (marks, outcome) => marks.unsaved.filter((edit) => edit.outcome === outcome);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const button = (label, onclick) => element("button", { onclick }, label);
const item = (text, ...buttons) =>
  element("div", { className: "item" }, element("p", {}, text), element("div", { className: "row" }, ...buttons));
const notice = (id, heading, ...items) => element("section", { id }, element("strong", {}, heading), ...items);

export function report(text, tone = "muted") {
  Object.assign($("status"), { textContent: text, title: text, className: tone });
}

// `done` is what to say of the last action, once all is saved.
export function renderStatus(marks, done) {
  const stuck = marks.unsaved.filter((edit) => edit.outcome);
  if (marks.error) report(`${marks.unsaved.length ? "Not saved" : "Cannot save"}: ${marks.error}. Trying again…`, "bad");
  else if (stuck.length < marks.unsaved.length) report("Saving…");
  else if (stuck.length) report(`Not saved: ${count(stuck)}; see below. All others are in ${marks.state.file}`, "bad");
  else if (done) report(`${done}. Saved in ${marks.state.file}`, "good");
  else report(`Saved in ${marks.state.file}`);
}

function download(edits) {
  const quoted = (name) => `"${name.replace(/^(?=['\s]*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const rows = edits
    .filter((edit) => edit.point)
    .map(({ name, landmark, point, size }) => [quoted(name), landmark, point.x, point.y, size?.join("x")].join());
  const table = new Blob([["\ufeffrecording,landmark,x,y,frame", ...rows, ""].join("\n")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: "unsaved-landmarks.csv" }).click();
}

function conflicts(marks, show) {
  const edits = refused(marks, "conflict");
  const one = (edit) =>
    item(
      `${edit.name}, ${edit.landmark.replace("_", " ")}: saved ${place(marks.saved(edit))} (the square); here ${place(edit.point)}`,
      button("Keep saved", () => marks.discard([edit])),
      button("Use mine", () => marks.insist([edit])),
      button("Show", () => show(edit)),
    );
  const all = item(
    `All ${edits.length} points`,
    button("Keep all saved", () => marks.discard(edits)),
    button("Use all mine", () => marks.insist(edits)),
  );
  const heading = "Changed meanwhile in another tab or tool. Which is right?";
  return edits.length > 0 && notice("conflicts", heading, ...(edits.length > 1 ? [all] : []), ...edits.map(one));
}

function undelivered(marks) {
  const edits = marks.error ? marks.unsaved : refused(marks, "unknown");
  const save = button("Download as CSV", () => download(edits));
  const discard = button("Discard", () => confirm(`Discard ${count(edits)}?`) && marks.discard(edits));
  const advice = marks.error
    ? item("They wait in this browser until the tool is back. If it comes back at another address, download them and import them there.", save)
    : item("The tool does not show these recordings now. The changes wait in this browser until it does.", save, discard);
  return edits.length > 0 && notice("undelivered", `Not saved: ${count(edits)} to ${names(edits)}`, advice);
}

function elsewhere(port) {
  const cure = `Download them from the page there if it is still open. Or start the tool with --port ${port} once that port is free, and they are saved.`;
  return notice(`port-${port}`, `Unsaved marks wait in this browser at ${location.hostname}:${port}`, item(cure));
}

let shown = [];

// `show` opens a spot. Notices are replaced only if they differ, so that no click or focus is lost.
export function renderNotices(marks, show) {
  const notices = [conflicts(marks, show), undelivered(marks), ...portsWithUnsavedMarks().map(elsewhere)].filter(Boolean);
  const content = [notices.map((each) => each.textContent).join(), ...marks.unsaved.filter((edit) => marks.error || edit.outcome)];
  if (content.length === shown.length && content.every((each, i) => each === shown[i])) return;
  shown = content;
  $("notices").replaceChildren(...notices);
}
