// The articulators: their colours, their names on a picture, and their state in words.

export const COLOURS = ["#ff9e80", "#ffd54f", "#7fe3a5", "#6ec6ff", "#dfa8ff"];

/** What is worth saying: that an articulator is closed, or that the way to the nose is open. */
export function stateOf(run, index, width) {
  const { name } = run.regions[index];
  if (name === "velum") return width >= run.closed ? "open" : "";
  return width < run.closed && name !== "tongue root" ? "closed" : "";
}

/** Such as "p, lips closed". */
export function inWords(take, time) {
  const states = Array.from(take.widthsAt(time), (width, i) => [take.run.regions[i].name, stateOf(take.run, i, width)]);
  return [take.phoneAt(time) || "pause", ...states.filter(([, state]) => state).map((each) => each.join(" "))].join(", ");
}

/** On a picture of this size. `names` have `lines`, a `colour`, and a `place` and a `label` in shares of it. */
export function drawNames(context, width, height, names) {
  const size = Math.min(Math.max(width / 27, 9), 20);
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineWidth: size / 10 });
  for (const { lines, colour, place, label } of names) {
    context.font = `${lines.length > 1 ? 700 : 500} ${size}px system-ui, sans-serif`;
    const across = Math.max(...lines.map((line) => context.measureText(line).width)) + 0.7 * size;
    const left = Math.min(Math.max(label[0] * width - across / 2, 2), width - across - 2);
    const top = Math.min(label[1] * height - 0.7 * size, height - 1.3 * size * lines.length - 2);
    context.fillStyle = context.strokeStyle = colour;
    context.beginPath();
    context.moveTo(left + across / 2, top + 0.65 * size);
    context.lineTo(place[0] * width, place[1] * height);
    context.stroke();
    context.beginPath();
    context.arc(place[0] * width, place[1] * height, size / 6, 0, 2 * Math.PI);
    context.roundRect(left, top, across, 1.3 * size * lines.length, size / 4);
    context.fill();
    context.fillStyle = "#0d1015";
    lines.forEach((line, i) => context.fillText(line, left + across / 2, top + 1.3 * size * (i + 0.53)));
  }
}

/** Give a canvas the pixels of its size in CSS, and a context that counts in CSS pixels. */
export function fitted(canvas, width = canvas.clientWidth, height = canvas.clientHeight, density = devicePixelRatio) {
  Object.assign(canvas, { width: Math.round(width * density), height: Math.round(height * density) });
  const context = canvas.getContext("2d");
  context.scale(density, density);
  return context;
}
