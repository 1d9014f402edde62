// One picture with its articulators named: the avatar for an EMA run, and the head for an MRI run.

import { Avatar } from "./avatar.js";
import { COLOURS, drawNames, fitted, stateOf } from "./regions.js";

export class Screen {
  #run;
  #head;
  #overlay;
  #named = true;
  #states = [];

  /** In a `figure` that holds two canvases. */
  constructor(figure, run) {
    [this.canvas, this.#overlay] = figure.querySelectorAll("canvas");
    this.aspect = run.rig ? 1.1 : run.head.size[0] / run.head.size[1];
    figure.style.setProperty("--aspect", this.aspect);
    this.#run = run;
    this.#head = run.rig ? new Avatar(this.canvas, run.rig) : new Scan(this.canvas, run.head);
    this.#head.oncamera = () => this.#name();
    new ResizeObserver(() => this.#name()).observe(this.#overlay);
    this.paint(run.rest);
  }

  /** With the airway's `widths`, the names say what is closed. */
  paint(picture, widths = []) {
    this.#head.setPose(picture);
    const states = Array.from(widths, (width, i) => stateOf(this.#run, i, width));
    if (String(states) === String(this.#states)) return;
    this.#states = states;
    this.#name();
  }

  set named(named) {
    this.#named = named;
    this.#name();
  }

  set view(name) {
    this.#head.setView?.(name);
  }

  /** Those that are shown, for `drawNames`. */
  get names() {
    const names = this.#run.regions.map(({ name, place, label }, i) => ({
      lines: [name, this.#states[i]].filter(Boolean),
      colour: COLOURS[i],
      place: place[0] === null ? null : this.#head.locate(place),
      label,
    }));
    return names.filter(({ place }) => this.#named && place?.every((share) => share > 0 && share < 1));
  }

  #name() {
    const { clientWidth, clientHeight } = this.#overlay;
    drawNames(fitted(this.#overlay), clientWidth, clientHeight, this.names);
  }
}

/** Sets frames into the mean head, by the tables of Python's `Compositor.export`. */
class Scan {
  #head;
  #image;
  #small;
  #context;

  constructor(canvas, head) {
    const [width, height] = head.size;
    this.#head = head;
    this.#image = new ImageData(width, height);
    this.#small = Object.assign(document.createElement("canvas"), { width, height });
    Object.assign(canvas, { width: head.scale * width, height: head.scale * height });
    this.#context = Object.assign(canvas.getContext("2d", { alpha: false }), { imageSmoothingQuality: "high" });
  }

  setPose(frame) {
    const { base, fade, source, tones } = this.#head;
    const pixels = new Int32Array(this.#image.data.buffer);
    for (let i = 0; i < pixels.length; i++) {
      const level = Math.min(Math.max(Math.round(base[i] + fade[i] * frame[source[i]]), 0), 255);
      pixels[i] = 0xff000000 | (tones[level] * 0x010101);
    }
    this.#small.getContext("2d").putImageData(this.#image, 0, 0);
    this.#context.drawImage(this.#small, 0, 0, this.#context.canvas.width, this.#context.canvas.height);
  }

  locate(place) {
    return place;
  }
}
