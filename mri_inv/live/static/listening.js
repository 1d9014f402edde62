// The microphone while it is on: its moving picture, its recording, and what is wrong with its sound.

import { openMicrophone, wavFile } from "./microphone.js";
import { LiveStream } from "./stream.js";
import { CLIPPED, FULL_SCALE } from "./take.js";

const LATENCY_SECONDS = 5;
const CLIPPED_MS = 2500;
const SILENT_MS = 5000;
const QUIETEST_SPEECH = 0.004;
const SILENT = "Nothing is heard. Speak up, come closer, or check that the right microphone is on.";

export class Listening {
  /** The blocks of a recording under way. */
  recorded = null;
  #microphone;
  #stream;
  #latencies = [];
  #peak = 0;
  #lastClipped = -Infinity;
  #lastHeard = performance.now();

  /** It calls its `onfull` when a recording reaches the limit, and `onfailed` with an error. */
  static async open(engine, screen) {
    await engine.check();
    const microphone = await openMicrophone();
    const model = await engine.stream(microphone.sampleRate).catch((error) => {
      microphone.close();
      throw error;
    });
    return new Listening(engine.run, microphone, new LiveStream(model, microphone.sampleRate, engine.run.fps, screen));
  }

  constructor(run, microphone, stream) {
    [this.#microphone, this.#stream] = [microphone, stream];
    microphone.onblock = (samples, end) => {
      stream.push(samples, end);
      this.#measure(samples, end);
      if (this.seconds + samples.length / microphone.sampleRate > run.maxSeconds) this.onfull();
      else this.recorded?.push(samples);
    };
    microphone.onlost = () => this.onfailed(new Error("The microphone was unplugged or turned off. Start it again."));
    stream.onfailed = (error) => this.onfailed(error);
    stream.onpainted = (latencies) => {
      this.#latencies = [...this.#latencies, ...latencies].slice(-Math.round(LATENCY_SECONDS * run.fps));
      dispatchEvent(new CustomEvent("painted", { detail: latencies }));
    };
  }

  /** Of the recording. */
  get seconds() {
    return ((this.recorded?.length ?? 0) * (this.recorded?.[0]?.length ?? 0)) / this.#microphone.sampleRate;
  }

  get problem() {
    if (performance.now() - this.#lastClipped < CLIPPED_MS) return CLIPPED;
    return performance.now() - this.#lastHeard > SILENT_MS ? SILENT : null;
  }

  /** In ms, that which this share of the recent frames kept within. */
  latency(share) {
    return Float32Array.from(this.#latencies).sort()[Math.floor(share * this.#latencies.length)];
  }

  /** The peak in dB since the last call. */
  takeLevel() {
    const level = 20 * Math.log10(this.#peak + 1e-9);
    this.#peak = 0;
    return level;
  }

  /** Gives any recording, as a file. */
  close(name) {
    this.#microphone.close();
    this.#stream.close();
    return this.recorded?.length ? wavFile(this.recorded, this.#microphone.sampleRate, name) : null;
  }

  #measure(samples, end) {
    let clipped = 0;
    for (const sample of samples) {
      this.#peak = Math.max(this.#peak, Math.abs(sample));
      clipped += Math.abs(sample) >= FULL_SCALE;
    }
    if (clipped > 2) this.#lastClipped = end;
    if (this.#peak > QUIETEST_SPEECH) this.#lastHeard = end;
  }
}
