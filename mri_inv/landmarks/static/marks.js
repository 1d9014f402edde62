// The server's state, with the edits that it has not yet confirmed laid over it.
// An edit is {index, landmark, point}, and a null point takes a person's mark back.

const RETRY_MS = 2000;

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the tool is not answering; start it again on the same port");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export class Marks {
  unsaved = new Map();
  past = [];
  future = [];
  error = "";
  #saving = false;

  constructor(state, onChange) {
    this.state = state;
    this.onChange = onChange;
  }

  point(index, landmark) {
    const edit = this.unsaved.get(`${index} ${landmark}`);
    const saved = this.state.heads[index].points[landmark];
    return edit ? (edit.point ?? { ...saved, placed_by: "proposal" }) : saved;
  }

  // `continues` joins the edits to the last step of the history, as during a drag.
  edit(edits, { continues = false } = {}) {
    if (!continues) this.#remember(this.#inverse(edits));
    this.#apply(edits);
  }

  undo() {
    return this.#travel(this.past, this.future);
  }

  redo() {
    return this.#travel(this.future, this.past);
  }

  async importTable(file) {
    const imported = await (await request("landmarks.csv", { method: "POST", body: file })).json();
    const all = this.state.heads.flatMap((head, index) =>
      Object.keys(head.points).map((landmark) => ({ index, landmark })),
    );
    const before = this.#inverse(all);
    this.state = imported;
    const after = this.#inverse(all);
    const changed = before.filter((edit, i) => JSON.stringify(edit) !== JSON.stringify(after[i]));
    if (changed.length) this.#remember(changed);
  }

  #remember(edits) {
    this.past.push(edits);
    this.future = [];
  }

  #inverse(edits) {
    return edits.map(({ index, landmark }) => {
      const point = this.point(index, landmark);
      return { index, landmark, point: point.placed_by === "person" ? point : null };
    });
  }

  #travel(from, to) {
    const edits = from.pop();
    if (!edits) return undefined;
    to.push(this.#inverse(edits));
    this.#apply(edits);
    return edits[0];
  }

  #apply(edits) {
    for (const edit of edits) this.unsaved.set(`${edit.index} ${edit.landmark}`, edit);
    this.onChange();
    this.#save();
  }

  // One request at a time keeps edits in order; those made meanwhile go with the next.
  async #save() {
    if (this.#saving) return;
    this.#saving = true;
    while (this.unsaved.size) {
      const sent = [...this.unsaved];
      const edits = sent.map(([, { index, landmark, point }]) => {
        const { name, digest } = this.state.heads[index];
        return { name, digest, landmark, point };
      });
      try {
        const response = await request("marks", { method: "POST", body: JSON.stringify(edits) });
        this.state = await response.json();
        this.error = "";
        for (const [key, edit] of sent) if (this.unsaved.get(key) === edit) this.unsaved.delete(key);
      } catch (error) {
        this.error = error.message;
      }
      this.onChange();
      if (this.error) await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
    this.#saving = false;
  }
}
