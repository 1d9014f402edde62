// Phones, spectrograms and the airway's widths over time, for one take or two.
//
// A track is `{take, at}`, where `at` gives the take's own time for a time of the one that is heard.

import { COLOURS, fitted } from "./regions.js";
import { spectrogram, TOP_HZ } from "./spectrogram.js";

const [GROUND, RAISED, LINE, TEXT, MUTED, CURSOR] = ["#161b23", "#2a3443", "#566275", "#e6ebf2", "#97a3b4", "#ff4d4d"];
const LEFT = 80;
const [PHONES_HEIGHT, AXIS_HEIGHT] = [21, 16];
const TICKS = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60];

export class Timeline {
  #sheet = document.createElement("canvas");
  #context;
  #width;
  #height;
  #span;

  /** Lay out the `span` of time. `draw` then only adds the cursor. */
  plot(tracks, span, width, height, density) {
    [this.#width, this.#height, this.#span] = [width, height, span];
    const context = (this.#context = fitted(this.#sheet, width, height, density));
    this.#fill(GROUND, 0, 0, width, height);
    context.textBaseline = "middle";
    const times = Array.from({ length: Math.max(Math.round(width - LEFT), 1) }, (_, x) => this.timeAt(LEFT + x + 0.5));
    const { run } = tracks[0].take;
    const regions = [...run.regions.keys()].filter((i) => !Number.isNaN(tracks[0].take.widths[i]));
    const free = height - AXIS_HEIGHT - PHONES_HEIGHT * tracks.length;
    const traceHeight = (free * (tracks.length > 1 ? 0.5 : 0.6)) / run.regions.length;
    const spectrumHeight = (free - traceHeight * regions.length) / tracks.length;
    let top = 0;
    tracks.forEach((track, index) => {
      const own = times.map(track.at);
      this.#phones(track.take, own, top, tracks.length > 1 ? ["- - - left", "right"][index] : "phones");
      this.#spectrum(track.take, own, (top += PHONES_HEIGHT), spectrumHeight);
      top += spectrumHeight;
    });
    const widths = tracks.map(({ take, at }) => times.map((time) => take.widthsAt(at(time))));
    regions.forEach((region, row) => this.#trace(tracks, widths, region, top + row * traceHeight, traceHeight));
    this.#axis(run.unit);
  }

  draw(context, time, top = 0) {
    context.drawImage(this.#sheet, 0, top, this.#width, this.#height);
    context.fillStyle = CURSOR;
    if (this.#xOf(time) >= LEFT) context.fillRect(this.#xOf(time) - 1, top, 2, this.#height - AXIS_HEIGHT);
  }

  timeAt(x) {
    const [start, end] = this.#span;
    return start + (end - start) * Math.min(Math.max((x - LEFT) / (this.#width - LEFT), 0), 1);
  }

  #xOf(time) {
    const [start, end] = this.#span;
    return LEFT + ((this.#width - LEFT) * (time - start)) / (end - start);
  }

  #phones(take, times, top, name) {
    this.#write(name, LEFT - 6, top + PHONES_HEIGHT / 2, MUTED);
    for (const { symbol, start, end } of take.segments) {
      const [first, last] = [times.findIndex((time) => time >= start), times.findLastIndex((time) => time < end)];
      if (first < 0 || last < first) continue;
      this.#fill(RAISED, LEFT + first, top + 1, Math.max(last - first, 0.5), PHONES_HEIGHT - 2);
      const size = Math.min(15, 1.7 * (last - first + 1) / symbol.length);
      if (size >= 8) this.#write(symbol, LEFT + (first + last) / 2, top + PHONES_HEIGHT / 2, TEXT, "center", size);
    }
  }

  #spectrum(take, times, top, height) {
    this.#fill("white", LEFT, top, times.length, height);
    this.#context.drawImage(spectrogram(take, times), LEFT, top, times.length, height);
    this.#write(`${TOP_HZ / 1000} kHz`, LEFT - 6, top + 6, MUTED);
    this.#write("0", LEFT - 6, top + height - 6, MUTED);
  }

  /** The last take's is filled, and a held one's is dashed. Both have the scale of the whole. */
  #trace(tracks, widths, region, top, height) {
    const context = this.#context, { regions, closed } = tracks[0].take.run;
    const widest = (take) => take.widths.reduce((most, each, i) => (i % regions.length === region ? Math.max(most, each) : most), 4 * closed);
    const most = Math.ceil(Math.max(...tracks.map(({ take }) => widest(take))));
    const bottom = top + height - 1;
    this.#fill(LINE, LEFT, bottom, this.#width, 0.5);
    for (const [index, columns] of [...widths.entries()].reverse()) {
      const path = new Path2D(), held = index < widths.length - 1;
      columns.forEach((each, x) => path.lineTo(LEFT + x + 0.5, bottom - ((height - 3) * each[region]) / most));
      Object.assign(context, { strokeStyle: held ? TEXT : COLOURS[region], fillStyle: `${COLOURS[region]}50`, lineWidth: 1.2 });
      context.setLineDash(held ? [3, 2] : []);
      context.stroke(path);
      path.lineTo(this.#width, bottom);
      path.lineTo(LEFT, bottom);
      if (!held) context.fill(path);
    }
    this.#write(regions[region].name, LEFT - 6, top + height / 2, COLOURS[region]);
    this.#write(String(most), this.#width - 2, top + 7, TEXT, "right", 9);
  }

  #axis(unit) {
    const [start, end] = this.#span, y = this.#height - AXIS_HEIGHT / 2;
    const step = TICKS.find((each) => this.#xOf(start + each) - LEFT > 55) ?? TICKS.at(-1);
    this.#write(`gap in ${unit}`, LEFT - 6, y, MUTED, "right", 10);
    for (let tick = Math.ceil(start / step); this.#xOf(tick * step) < this.#width - 30 && tick * step < end; tick++) {
      this.#fill(MUTED, this.#xOf(tick * step), y - AXIS_HEIGHT / 2, 1, 10);
      this.#write(`${Number((tick * step).toFixed(2))} s`, this.#xOf(tick * step) + 3, y, MUTED, "left", 10);
    }
  }

  #fill(colour, ...box) {
    this.#context.fillStyle = colour;
    this.#context.fillRect(...box);
  }

  #write(text, x, y, fillStyle, textAlign = "right", size = 11) {
    Object.assign(this.#context, { fillStyle, textAlign, font: `${size}px system-ui, sans-serif` });
    this.#context.fillText(text, x, y);
  }
}
