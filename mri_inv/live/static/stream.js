// Sound to the model and its newest picture to the screen, with one message under way at a time.

const MOST_WAITING_BLOCKS = 400; // about a second; a model further behind skips the older sound

export class LiveStream {
  #model;
  #screen;
  #period;
  #sampleRate;
  #waiting = [];
  #waitingEnd;
  #busy = false;
  #wanted = 0; // seconds of sound that the next frame still lacks
  #picture = null;
  #unpainted = [];

  /** Calls its `onpainted`, with the latency of each frame in ms, and `onfailed`, with an error. */
  constructor(model, sampleRate, fps, screen) {
    this.#model = model;
    this.#screen = screen;
    this.#sampleRate = sampleRate;
    this.#period = 1000 / fps;
  }

  /** Add a block of samples, which ended at `end` on the page's clock. */
  push(samples, end) {
    if (this.#waiting.push(samples) > MOST_WAITING_BLOCKS) this.#waiting.shift();
    this.#waitingEnd = end;
    this.#send();
  }

  close() {
    this.#model.close();
    this.#model = this.#picture = null;
  }

  #send() {
    const length = this.#waiting.reduce((sum, block) => sum + block.length, 0);
    if (this.#busy || length / this.#sampleRate <= this.#wanted) return;
    const [samples, end] = [new Float32Array(length), this.#waitingEnd];
    this.#waiting.splice(0).reduce((at, block) => (samples.set(block, at), at + block.length), 0);
    this.#busy = true;
    this.#model.push(samples).then(
      (answer) => this.#model && this.#receive(answer, end),
      (error) => this.#model && this.onfailed(error),
    );
  }

  #receive({ count, age, wanted, picture }, end) {
    if (count > 0) {
      if (document.hidden) this.#unpainted = [];
      else for (let i = 0; i < count; i++) this.#unpainted.push(end - 1000 * age - i * this.#period);
      if (!this.#picture) requestAnimationFrame(() => this.#paint());
      this.#picture = picture;
    }
    [this.#busy, this.#wanted] = [false, Math.max(wanted, 0)];
    this.#send();
  }

  /** A frame that was passed over counts as painted with the one that took its place. */
  #paint() {
    if (!this.#picture) return;
    this.#screen.paint(this.#picture);
    this.#picture = null;
    const now = performance.now();
    this.onpainted(this.#unpainted.splice(0).map((time) => now - time));
  }
}
