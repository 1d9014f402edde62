// One sound with all that the model made of it. Times are seconds in that sound.

import { wavFile } from "./microphone.js";

export const FULL_SCALE = 0.985;
export const CLIPPED = "The sound is too loud, and is cut off at its peaks. Move back from the microphone, or speak more softly.";

const NO_SPEECH = "No speech was heard in it. Say the word clearly, close to the microphone.";
const FAR = "It sounds unlike what this model learnt from (another voice, microphone or noise), so trust the picture less.";
const MOST_CLIPPED = 0.001;
const MARGIN_SECONDS = 0.2;
const TYPES = { F32: Float32Array, I32: Int32Array, U8: Uint8Array };

/** The flat arrays in a safetensors file. */
export function unpack(bytes) {
  const start = 8 + new DataView(bytes).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.slice(8, start)));
  const array = ({ dtype, data_offsets: [from, to] }) => new TYPES[dtype](bytes.slice(start + from, start + to));
  return Object.fromEntries(Object.entries(header).map(([name, place]) => [name, array(place)]));
}

export class Take {
  /** `arrays` are those of Python's `live.takes.packed`. */
  constructor(run, name, arrays) {
    const { samples, pictures, widths, phones, traits } = arrays;
    Object.assign(this, { run, name, samples, pictures, widths, phones, traits });
    [this.rate, this.strangeness, this.guided] = [arrays.rate[0], arrays.strangeness[0], Boolean(arrays.guided[0])];
    this.seconds = samples.length / this.rate;
    this.count = widths.length / run.regions.length;
    this.peak = samples.reduce((peak, each) => Math.max(peak, Math.abs(each)), 0);
    this.sound = wavFile([samples], this.rate);
    this.segments = this.#segments();
  }

  get title() {
    return this.guided ? `${this.name} (guided by its text)` : this.name;
  }

  /** From a little before the speech to a little after it. */
  get span() {
    const [start = 0, end = this.seconds] = [this.segments[0]?.start, this.segments.at(-1)?.end];
    return [Math.max(start - MARGIN_SECONDS, 0), Math.min(end + MARGIN_SECONDS, this.seconds)];
  }

  /** What a student should be told of the sound, if anything. */
  get problem() {
    const clipped = this.samples.reduce((count, each) => count + (Math.abs(each) >= FULL_SCALE), 0);
    if (!this.segments.length) return NO_SPEECH;
    if (clipped > MOST_CLIPPED * this.samples.length) return CLIPPED;
    return this.strangeness > this.run.far ? FAR : null;
  }

  pictureAt(time) {
    return this.#blended(this.pictures, time);
  }

  widthsAt(time) {
    return this.#blended(this.widths, time);
  }

  phoneAt(time) {
    return this.segments.find(({ start, end }) => start <= time && time < end)?.symbol ?? "";
  }

  /** Between the two nearest frames, so that slow motion is smooth. */
  #blended(frames, time) {
    const size = frames.length / this.count;
    const place = Math.min(Math.max((time - this.run.firstTime) * this.run.fps, 0), this.count - 1);
    const [first, second, share] = [Math.floor(place) * size, Math.ceil(place) * size, place % 1];
    const blend = new Float32Array(size);
    for (let i = 0; i < size; i++) blend[i] = frames[first + i] + share * (frames[second + i] - frames[first + i]);
    return blend;
  }

  /** The phones, without pauses. A row stands for the time nearest to it. */
  #segments() {
    const edge = (row) => Math.min(Math.max(row - 0.5, 0) / this.run.phoneRate, this.seconds);
    const segments = [];
    this.phones.forEach((phone, row) => {
      if (phone !== this.phones[row - 1]) segments.push({ symbol: this.run.phones[phone], start: edge(row) });
      segments.at(-1).end = edge(row + 1);
    });
    return segments.filter(({ symbol, start, end }) => symbol && end > start);
  }
}
