// Mean images on canvases. Coordinates are the recording's pixels, with centres at integers.

const CLOSE_UP_SHARE = 0.25;

// Grey levels scaled from 0 to 1 between two percentiles, so that all files look alike.
export function normalise(buffer) {
  const values = new Float32Array(buffer);
  const sorted = values.toSorted();
  const [low, high] = [0.02, 0.998].map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
  return values.map((value) => (value - low) / (high - low || 1));
}

export function shade(values, [width, height], { black, white, gamma }, [r, g, b] = [1, 1, 1]) {
  const pixels = new ImageData(width, height);
  values.forEach((value, i) => {
    const grey = 255 * Math.max(0, (value - black) / Math.max(white - black, 0.01)) ** gamma;
    pixels.data.set([r * grey, g * grey, b * grey, 255], 4 * i);
  });
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

// The map from the reference's pixels to those of a head.
export function fromReference({ fit }) {
  if (!fit) return new DOMMatrix();
  const [[a, c, e], [b, d, f]] = fit.matrix;
  return new DOMMatrix([a, b, c, d, e, f]).inverse();
}

function paint(canvas, view, layers) {
  const context = canvas.getContext("2d");
  context.reset();
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.globalCompositeOperation = "lighter";
  for (const { image, matrix } of layers) {
    context.setTransform(view.multiply(matrix));
    context.drawImage(image, -0.5, -0.5);
  }
  context.resetTransform();
  context.globalCompositeOperation = "source-over";
  return context;
}

export function drawWhole(canvas, [width, height], layers) {
  const zoom = (canvas.clientWidth * devicePixelRatio) / width;
  canvas.width = Math.round(width * zoom);
  canvas.height = Math.round(height * zoom);
  paint(canvas, new DOMMatrix().scale(canvas.width / width).translate(0.5, 0.5), layers);
}

export function drawCloseUp(canvas, image, { x, y }, colour) {
  const middle = canvas.width / 2;
  const zoom = canvas.width / (CLOSE_UP_SHARE * image.width);
  const view = new DOMMatrix().translate(middle, middle).scale(zoom).translate(-x, -y);
  const context = paint(canvas, view, [{ image }]);
  context.strokeStyle = colour;
  context.lineWidth = 3;
  context.translate(middle, middle);
  context.stroke(new Path2D("M-30 0h22M8 0h22M0-30v22M0 8v22"));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Each marker is {landmark, point, target, saved, selected}. Where they are given, `target` is the
// reference's point, and `saved` the mark that this one is in conflict with.
export function drawMarkers(svg, [width, height], markers) {
  const unit = width / 68;
  svg.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  const groups = markers.map(({ landmark, point, target, saved, selected }, row) => {
    const group = shape(
      "g",
      {
        "data-landmark": landmark,
        class: `${point.placed_by}${selected ? " selected" : ""}`,
        transform: `translate(${point.x} ${point.y}) scale(${unit})`,
      },
      shape("circle", { class: "ring", r: 1.1 }),
      shape("circle", { r: 0.06 }),
      shape("text", { x: -2.5, y: -1, "font-size": 1.5 }, row + 1),
    );
    const relative = (other) => [(other.x - point.x) / unit, (other.y - point.y) / unit];
    const [x, y] = relative(target || point);
    if (Math.hypot(x, y) > 0.05) {
      group.append(shape("path", { d: `M0 0L${x} ${y}m-.3-.3l.6.6m0-.6l-.6.6` }));
    }
    if (saved) group.append(shape("path", { class: "saved", d: `M${relative(saved)}m-.8-.8h1.6v1.6h-1.6z` }));
    return group;
  });
  svg.replaceChildren(...groups);
}
