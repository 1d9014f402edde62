// One take or two, replayed. Pictures and timeline follow the clock of the take that is heard.

import { fitted } from "./regions.js";
import { Timeline } from "./timeline.js";
import { warp } from "./warp.js";

const PIXELS_A_SECOND = 200; // at first; it leaves room for the symbols of phones
const SHORTEST_SECONDS = 0.2;

export class Replay {
  audio = new Audio();
  /** `{take, screen, at}`, from left to right. */
  tracks = [];
  lead = null;
  /** The seconds that the timeline shows, and that a loop repeats. */
  span = [0, 1];
  looping = false;
  time = 0;
  #canvas;
  #context;
  #timeline = new Timeline();

  /** It calls its `ontime` whenever it has drawn. */
  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#plot()).observe(canvas);
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      if (!event.buttons || canvas.closest(":disabled")) return;
      if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
      this.scrub(this.#timeline.timeAt(event.offsetX));
    };
    this.audio.onended = () => this.looping && this.play();
    const follow = () => {
      if (this.audio.paused) return;
      if (this.looping && this.audio.currentTime >= this.span[1]) this.audio.currentTime = this.span[0];
      this.show(this.audio.currentTime);
      requestAnimationFrame(follow);
    };
    this.audio.addEventListener("play", follow);
  }

  /** Show these `{take, screen}`, and hear `lead`. */
  open(shown, lead) {
    this.audio.pause();
    const same = lead === this.lead;
    this.lead = lead;
    this.tracks = shown.map((each) => ({ ...each, at: each.take === lead ? (time) => time : warp(lead, each.take) }));
    if (!lead) return;
    if (!same) {
      URL.revokeObjectURL(this.audio.src);
      this.audio.src = URL.createObjectURL(lead.sound);
      const [start, end] = lead.span;
      this.span = [start, Math.min(end, start + this.#canvas.clientWidth / PIXELS_A_SECOND)];
      this.time = this.audio.currentTime = start;
    }
    this.#plot();
  }

  play() {
    const [start, end] = this.looping ? this.span : [this.lead.span[0], this.lead.seconds];
    if (this.audio.ended || this.time >= end - 0.02) this.audio.currentTime = start;
    this.audio.play().catch(() => {}); // a browser may want a click first; the button then says Play
  }

  scrub(time) {
    this.audio.pause();
    this.audio.currentTime = time;
    this.show(time, true);
  }

  /** Show `factor` times as many seconds, around the present. */
  zoom(factor) {
    const seconds = Math.min(Math.max(factor * (this.span[1] - this.span[0]), SHORTEST_SECONDS), this.lead.seconds);
    this.#turnTo(this.time - seconds / 2, seconds);
  }

  /** The timeline turns its page to follow speech, and a pause too if that is `sought`. */
  show(time, sought = false) {
    if (!this.lead) return;
    this.time = time = Math.min(time, this.lead.seconds);
    const [start, end] = this.span, [first, last] = this.lead.span;
    const follows = sought || (!this.looping && time >= first && time <= last);
    if (follows && (time < start - 0.01 || time > end + 0.01)) {
      return this.#turnTo(time - (time < start ? 0.9 : 0.1) * (end - start), end - start);
    }
    for (const { take, screen, at } of this.tracks) screen.paint(take.pictureAt(at(time)), take.widthsAt(at(time)));
    if (this.#context) this.#timeline.draw(this.#context, time);
    this.ontime();
  }

  #turnTo(start, seconds) {
    const first = Math.max(Math.min(start, this.lead.seconds - seconds), 0);
    this.span = [first, first + seconds];
    this.#plot();
  }

  #plot() {
    const { clientWidth, clientHeight } = this.#canvas;
    if (!this.lead || !clientWidth) return;
    this.#context = fitted(this.#canvas);
    this.#timeline.plot(this.tracks, this.span, clientWidth, clientHeight);
    this.show(this.time);
  }
}
