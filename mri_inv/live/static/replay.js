// A clip that the server has predicted whole. The picture follows the sound's own clock.

import { request } from "./server.js";

export class Replay {
  audio = new Audio();
  /** `{file, path, peaks}`, while one is open. */
  clip = null;
  #screen;
  #onError;
  #opening = null;

  constructor(screen, onError) {
    this.#screen = screen;
    this.#onError = onError;
  }

  /** False if another clip or the microphone was chosen meanwhile. */
  async open(file) {
    this.close();
    const opening = (this.#opening = Symbol());
    const query = new URLSearchParams({ name: file.name });
    const clip = await (await request(`clips?${query}`, { method: "POST", body: file })).json();
    const sound = await (await request(`${clip.path}/sound`)).blob();
    if (opening !== this.#opening) return false;
    URL.revokeObjectURL(this.audio.src);
    this.audio.src = URL.createObjectURL(sound);
    this.clip = { file, ...clip };
    this.#follow(this.clip).catch((error) => {
      this.close();
      this.#onError(error);
    });
    return true;
  }

  close() {
    this.audio.pause();
    this.clip = this.#opening = null;
  }

  async video(slow, view) {
    return (await request(`${this.clip.path}/video?${new URLSearchParams({ slow, view })}`)).blob();
  }

  async #follow(clip) {
    for (let shown; this.clip === clip; await new Promise(requestAnimationFrame)) {
      if (shown === this.audio.currentTime) continue;
      shown = this.audio.currentTime;
      const picture = await (await request(`${clip.path}/frame?time=${shown}`)).arrayBuffer();
      if (this.clip !== clip) return;
      this.#screen.paint(picture);
      this.audio.dispatchEvent(new Event("timeupdate")); // its own come four times a second
    }
  }
}
