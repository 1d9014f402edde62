// What paints the server's pictures: the avatar for an EMA run, and grey levels for an MRI run.

import { Avatar } from "./avatar.js";

/** `paint(bytes)` shows one picture at once. `setView` is there for the avatar alone. */
export function makeScreen(canvas, { rig, size }) {
  if (rig) {
    const avatar = new Avatar(canvas, rig);
    return {
      paint: (bytes) => avatar.setPose(new Float32Array(bytes)),
      setView: (name) => avatar.setView(name),
    };
  }
  [canvas.width, canvas.height] = size;
  canvas.style.setProperty("--aspect", size[0] / size[1]);
  const context = canvas.getContext("2d", { alpha: false });
  const image = new ImageData(...size);
  const pixels = new Int32Array(image.data.buffer);
  return {
    paint(bytes) {
      const levels = new Uint8Array(bytes);
      for (let i = 0; i < levels.length; i++) pixels[i] = 0xff000000 | (levels[i] * 0x010101);
      context.putImageData(image, 0, 0);
    },
  };
}
