// The server's state, with the edits that it has not yet saved laid over it, and their history.
//
// A spot is {name, digest, landmark}: one landmark of one recording, known by name and content.
// A mark is a person's point, or null for none. An edit is a spot with its new `point` and the
// marks that it `replaces`; the server refuses it as a conflict if it finds any other there.

import { normalise } from "./picture.js";
import { adoptLeftovers, keep, portsWithUnsavedMarks } from "./waiting.js";

const POLL_MS = 2000;
const PATIENCE_MS = 60_000;
const MOST_EDITS = 1000; // in one request, which the server limits to 1 MiB

export const spotOf = ({ name, digest }, landmark) => ({ name, digest, landmark });
export const sameHead = (a, b) => a.name === b.name && a.digest === b.digest;
export const sameSpot = (a, b) => sameHead(a, b) && a.landmark === b.landmark;
const sameMark = (a, b) => a?.x === b?.x && a?.y === b?.y;
const asMark = (point) => (point?.placed_by === "person" ? point : null);

async function request(path, body) {
  const options = { method: body ? "POST" : "GET", body, signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("the tool is not answering; start it again");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export class Marks {
  state = null;
  images = new Map();
  unsaved = []; // once refused, an edit has the `outcome` "conflict" or "unknown"
  past = []; // each step is a list of spots, with the marks `from` and `to`
  future = [];
  error = "";
  onChange = () => {};
  #announced = "";
  #wake = () => {};

  // Exchanges edits for the state as long as the page is open. One request at a time keeps order.
  async start() {
    adoptLeftovers((edits) => {
      this.unsaved.unshift(...edits.map((edit) => ({ ...edit, outcome: undefined })));
      this.#changed();
    });
    addEventListener("focus", () => this.#wake());
    for (;;) {
      this.error = await this.#exchange().then(() => "", (error) => error.message);
      keep(this.unsaved);
      if (this.#summary() !== this.#announced) this.#announce();
      if (this.error || this.unsaved.every((edit) => edit.outcome)) {
        await new Promise((resume) => {
          this.#wake = resume;
          setTimeout(resume, POLL_MS);
        });
      }
    }
  }

  head(recording) {
    return this.state.heads.find((head) => sameHead(head, recording));
  }

  saved(spot) {
    return this.head(spot)?.points[spot.landmark];
  }

  point(spot) {
    const edit = this.unsaved.findLast((each) => sameSpot(each, spot));
    return edit ? (edit.point ?? { ...this.saved(spot), placed_by: "proposal" }) : this.saved(spot);
  }

  // Sets the mark of each spot to its `point`, and says whether that changed anything.
  // `continues` joins this to the last step of the history, as during a drag.
  edit(spots, { continues = false } = {}) {
    const step = spots
      .map(({ point, ...spot }) => ({ ...spot, from: asMark(this.point(spot)), to: point }))
      .filter(({ from, to }) => !sameMark(from, to));
    if (!step.length) return false;
    if (!continues || !this.past.length) this.past.push([]);
    for (const change of step) {
      const begun = this.past.at(-1).find((each) => sameSpot(each, change));
      if (begun) begun.to = change.to;
      else this.past.at(-1).push(change);
    }
    this.future = [];
    this.#apply(step);
    return true;
  }

  undo() {
    return this.#travel(this.past, this.future);
  }

  redo() {
    return this.#travel(this.future, this.past);
  }

  // Settles conflicts for this tab's points.
  insist(edits) {
    for (const edit of edits) Object.assign(edit, { replaces: [asMark(this.saved(edit))], outcome: undefined });
    this.#changed();
  }

  discard(edits) {
    this.unsaved = this.unsaved.filter((edit) => !edits.includes(edit));
    for (const edit of edits) this.#forget(edit);
    this.#changed();
  }

  // The marks in a table, and a summary of them.
  async readTable(file) {
    return (await request("landmarks.csv", file)).json();
  }

  // Undo replaces only what its own step left, so a later change by someone else is a conflict.
  #travel(source, destination) {
    const step = source.pop()?.map((change) => ({ ...change, from: change.to, to: change.from }));
    if (!step) return undefined;
    destination.push(step);
    this.#apply(step);
    return step[0];
  }

  #apply(step) {
    for (const { from, to, ...spot } of step) {
      const edit = this.unsaved.findLast((each) => sameSpot(each, spot) && sameMark(each.point, from));
      if (!edit) this.unsaved.push({ ...spot, size: this.head(spot)?.size, point: to, replaces: [from] });
      else if (edit.outcome === "conflict" && sameMark(to, edit.replaces[0])) this.unsaved.splice(this.unsaved.indexOf(edit), 1);
      else edit.point = to;
    }
    this.#changed();
  }

  // Takes a spot out of the history, once its mark is someone else's.
  #forget(spot) {
    const without = (steps) =>
      steps.map((step) => step.filter((change) => !sameSpot(change, spot))).filter((step) => step.length);
    [this.past, this.future] = [without(this.past), without(this.future)];
  }

  #changed() {
    keep(this.unsaved);
    this.#announce();
    if (!this.error) this.#wake();
  }

  #announce() {
    this.#announced = this.#summary();
    this.onChange();
  }

  #summary() {
    return JSON.stringify([this.state, this.error, this.unsaved.map((edit) => edit.outcome), portsWithUnsavedMarks()]);
  }

  async #exchange() {
    const edits = this.unsaved.toSorted((a, b) => !!a.outcome - !!b.outcome).slice(0, MOST_EDITS);
    const sent = edits.map((edit) => ({ ...edit }));
    const body = JSON.stringify(edits);
    // If the answer is lost, the point may have been saved or not. Both count as this tab's own.
    for (const { point, replaces } of edits) if (!replaces.some((mark) => sameMark(mark, point))) replaces.push(point);
    keep(this.unsaved);
    const { outcomes, state } = await (await request("marks", body)).json();
    await this.#fetchImages(state);
    this.state = state;
    edits.forEach((edit, i) => this.#settle(edit, sent[i], outcomes[i]));
  }

  #settle(edit, sent, outcome) {
    if (edit.replaces !== sent.replaces) return; // the user has insisted meanwhile
    if (outcome === "conflict" || outcome === "unknown") edit.outcome = outcome;
    else if (!sameMark(edit.point, sent.point)) Object.assign(edit, { replaces: [sent.point], outcome: undefined });
    else {
      this.unsaved = this.unsaved.filter((each) => each !== edit);
      if (outcome === "same") this.#forget(edit);
    }
  }

  async #fetchImages({ heads }) {
    const fetchImage = async ({ digest }) => {
      const response = await request(`images/${encodeURIComponent(digest)}`);
      this.images.set(digest, normalise(await response.arrayBuffer()));
    };
    await Promise.all(heads.filter(({ digest }) => !this.images.has(digest)).map(fetchImage));
  }
}
