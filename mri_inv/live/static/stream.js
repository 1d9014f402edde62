// Sound to the server and its newest picture to the screen, with one message under way at a time.

import { GONE } from "./server.js";

const HEADER_BYTES = 12;
const MOST_WAITING_BLOCKS = 400; // about a second; a server further behind skips the older sound

export class LiveStream extends EventTarget {
  #socket;
  #screen;
  #period;
  #sampleRate;
  #waiting = [];
  #waitingEnd;
  #sentEnd = null;
  #wanted = 0; // seconds of sound that the next frame still lacks
  #picture = null;
  #unpainted = [];

  /** Fires `painted`, with the latency of each frame in ms, and `failed`, with a message. */
  constructor(run, sampleRate, screen) {
    super();
    this.#screen = screen;
    this.#sampleRate = sampleRate;
    this.#period = 1000 / run.fps;
    this.#socket = new WebSocket(`ws://${location.host}/stream/${sampleRate}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = ({ reason }) => this.#fire("failed", reason || GONE);
  }

  /** Add a block of samples, which ended at `end` on the page's clock. */
  push(samples, end) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    if (this.#waiting.push(samples) > MOST_WAITING_BLOCKS) this.#waiting.shift();
    this.#waitingEnd = end;
    this.#send();
  }

  close() {
    this.#socket.onclose = this.#socket.onmessage = this.#picture = null;
    this.#socket.close();
  }

  #send() {
    const length = this.#waiting.reduce((sum, block) => sum + block.length, 0);
    if (this.#sentEnd !== null || length / this.#sampleRate <= this.#wanted) return;
    const samples = new Float32Array(length);
    this.#waiting.splice(0).reduce((at, block) => (samples.set(block, at), at + block.length), 0);
    this.#socket.send(samples);
    this.#sentEnd = this.#waitingEnd;
  }

  #receive(answer) {
    const [count, age, wanted] = new Float32Array(answer, 0, 3);
    if (count > 0) {
      const newest = this.#sentEnd - 1000 * age;
      if (document.hidden) this.#unpainted = [];
      else for (let i = 0; i < count; i++) this.#unpainted.push(newest - i * this.#period);
      if (!this.#picture) requestAnimationFrame(() => this.#paint());
      this.#picture = answer.slice(HEADER_BYTES);
    }
    [this.#sentEnd, this.#wanted] = [null, Math.max(wanted, 0)];
    this.#send();
  }

  /** A frame that was passed over counts as painted with the one that took its place. */
  #paint() {
    if (!this.#picture) return;
    this.#screen.paint(this.#picture);
    this.#picture = null;
    const now = performance.now();
    this.#fire("painted", this.#unpainted.splice(0).map((time) => now - time));
  }

  #fire(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
