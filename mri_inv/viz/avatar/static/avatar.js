/**
 * The talking head. Serve `painters.js` beside this file.
 *
 *   import { Avatar } from "./avatar.js";
 *   const avatar = new Avatar(canvas, rig);  // rig: the JSON of Python's Rig.export()
 *   avatar.setPose(pose);                    // a Float32Array from Rig.pose(); paints at once
 *   avatar.setView("face");                  // or "cutaway" (the first view) or "see-through"
 *
 * The head starts in `rig.rest`, whose length is that of every pose. `setView` also resets the
 * camera. Dragging or the arrow keys turn the head, the wheel or + and - zoom, and a double click
 * or Home resets. Then `oncamera` is called.
 * Give the canvas its size in CSS; its pixels follow.
 */

import { clamp, Painter } from "./painters.js";

const GLASS_OPACITY = 0.05;
// Pixels along the canvas's shorter side. Up to the first, spare ones smooth the edges.
const SMOOTH_PIXELS = 700;
const MOST_PIXELS = 1080;
const WHOLE_CANVAS = [0, 0, Infinity, Infinity]; // left, top, right, bottom
const KEY_MOVES = {
  ArrowLeft: [10, 0, 1],
  ArrowRight: [-10, 0, 1],
  ArrowUp: [0, -10, 1],
  ArrowDown: [0, 10, 1],
  "+": [0, 0, 1.15],
  "=": [0, 0, 1.15],
  "-": [0, 0, 1 / 1.15],
};

export class Avatar {
  #canvas;
  #painter;
  #rig;
  #view;
  #camera;
  #points;
  #normals;
  #visible;
  #movingBox;
  // The rig's half of the head and then its mirror image: column, row and depth, and RGBA.
  #screen;
  #colours;

  constructor(canvas, rig) {
    const size = rig.points.length;
    this.#canvas = canvas;
    this.#rig = rig;
    this.#points = new Float32Array(size);
    this.#normals = new Float32Array(size);
    this.#visible = new Uint16Array(rig.triangles.length);
    this.#screen = new Float32Array(2 * size);
    this.#colours = new Uint8ClampedArray((8 * size) / 3);
    this.#painter = new Painter(canvas, rig.background, this.#screen, this.#colours);
    this.#move(rig.rest);
    this.#listen();
    this.setView("cutaway");
  }

  setPose(pose) {
    this.#move(pose);
    this.#paint({ onlyMoving: true });
  }

  setView(name) {
    if (!Object.hasOwn(this.#rig.views, name)) throw new Error(`Unknown view: ${name}`);
    this.#view = this.#rig.views[name];
    this.#resetCamera();
  }

  /** Where an x, y of the midline lies, in shares of the canvas; null if the view hides it. */
  locate([x, y]) {
    if (!this.#view.far.includes("cut")) return null;
    const { width, height } = this.#canvas;
    const { yaw, pitch, zoom } = this.#camera;
    const [right, up] = cameraAxes(yaw, pitch, 1);
    const [centreX, centreY] = this.#centre();
    const along = (axis) => (dot(axis, x - centreX, y - centreY, 0) * zoom * Math.min(width, height)) / this.#view.span;
    return [0.5 + along(right) / width, 0.5 - along(up) / height];
  }

  /** Zooming in brings the mouth to the middle. */
  #centre() {
    const { centre, focus } = this.#view;
    return focus.map((each, i) => each + (centre[i] - each) / Math.max(this.#camera.zoom, 1) ** 2);
  }

  #resetCamera() {
    this.#camera = { yaw: this.#view.yaw, pitch: 0, zoom: 1 };
    this.#paint();
  }

  #moveCamera(yaw, pitch, zoom) {
    const camera = this.#camera;
    camera.yaw += yaw;
    camera.pitch = clamp(camera.pitch + pitch, -89, 89);
    camera.zoom = clamp(camera.zoom * zoom, 0.4, 5);
    this.#paint();
  }

  #listen() {
    const canvas = this.#canvas;
    canvas.tabIndex = 0;
    canvas.style.touchAction = "pan-y pinch-zoom";
    canvas.style.cursor = "grab";
    let last;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId) || event.pointerId !== last.pointerId) return;
      this.#moveCamera((last.clientX - event.clientX) / 2, (event.clientY - last.clientY) / 2, 1);
      last = event;
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#moveCamera(0, 0, Math.exp(-event.deltaY / 600));
    });
    canvas.addEventListener("dblclick", () => this.#resetCamera());
    canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "Home") this.#resetCamera();
      else if (event.key in KEY_MOVES) this.#moveCamera(...KEY_MOVES[event.key]);
      else return;
      event.preventDefault();
    });
    new ResizeObserver(() => this.#paint()).observe(canvas);
  }

  /** points = rest + weights @ pose, with the weights in compressed rows. */
  #move(pose) {
    const { points: rest, triangles, weights } = this.#rig;
    const { indptr, indices, data } = weights;
    for (let row = 0; row < rest.length; row++) {
      let value = rest[row];
      for (let k = indptr[row]; k < indptr[row + 1]; k++) value += data[k] * pose[indices[k]];
      this.#points[row] = value;
    }
    sumNormals(this.#points, triangles, this.#normals);
  }

  #paint({ onlyMoving = false } = {}) {
    const resized = fitToStyle(this.#canvas);
    const { far, near, glass } = this.#view;
    // The glass side stays towards the viewer.
    const flipped = glass.length > 0 && Math.sin(radians(this.#camera.yaw)) < 0;
    const [farHalf, nearHalf] = flipped ? [1, 0] : [0, 1];
    const before = this.#movingBox;
    this.#movingBox = [Infinity, Infinity, 0, 0];
    this.#project(farHalf);
    if (near.length > 0) this.#project(nearHalf);

    const changed = onlyMoving && !resized ? enclose(before, this.#movingBox) : WHOLE_CANVAS;
    this.#painter.begin(changed);
    this.#painter.draw(this.#facing(near, nearHalf), false);
    this.#painter.draw(this.#facing(far, farHalf), false);
    this.#painter.draw(this.#facing(glass, nearHalf), true);
    this.#painter.end();
    if (!onlyMoving) this.oncamera?.();
  }

  /** Place and light one half's vertices, and widen the moving box round their triangles. */
  #project(half) {
    const { colours, ambient, lights } = this.#rig;
    const { width, height } = this.#canvas;
    const { yaw, pitch, zoom } = this.#camera;
    const [right, up, out] = cameraAxes(yaw, pitch, half ? -1 : 1);
    const [[key, keyColour], [fill, fillColour]] = lights.map(([[x, y, z], colour]) => [
      [0, 1, 2].map((i) => x * right[i] + y * up[i] + z * out[i]),
      colour,
    ]);
    const pixelsPerMm = (zoom * Math.min(width, height)) / this.#view.span;
    const [centreX, centreY] = this.#centre();
    const points = this.#points, normals = this.#normals;
    const screen = this.#screen, shades = this.#colours;
    for (let i = 0, v = (half * points.length) / 3; i < points.length; i += 3, v++) {
      const x = points[i] - centreX, y = points[i + 1] - centreY, z = points[i + 2];
      screen[3 * v] = (width - 1) / 2 + dot(right, x, y, z) * pixelsPerMm;
      screen[3 * v + 1] = (height - 1) / 2 - dot(up, x, y, z) * pixelsPerMm;
      screen[3 * v + 2] = -dot(out, x, y, z);

      const nx = normals[i], ny = normals[i + 1], nz = normals[i + 2];
      const length = Math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12;
      const onKey = Math.max(dot(key, nx, ny, nz) / length, 0);
      const onFill = Math.max(dot(fill, nx, ny, nz) / length, 0);
      for (let k = 0; k < 3; k++) {
        const light = ambient[k] + onKey * keyColour[k] + onFill * fillColour[k];
        shades[4 * v + k] = colours[i + k] * light;
      }
      const rim = 1 - Math.abs(dot(out, nx, ny, nz)) / length;
      shades[4 * v + 3] = 255 * (GLASS_OPACITY + (1 - GLASS_OPACITY) * 0.7 * rim ** 4);
    }
    const box = this.#movingBox;
    for (const vertex of this.#rig.changing) {
      const at = half * points.length + 3 * vertex;
      for (let k = 0; k < 2; k++) {
        box[k] = Math.min(box[k], screen[at + k]);
        box[k + 2] = Math.max(box[k + 2], screen[at + k]);
      }
    }
  }

  /** The corners of those triangles of one half's layers that face the viewer. */
  #facing(layers, half) {
    const { triangles } = this.#rig;
    const screen = this.#screen, visible = this.#visible;
    const first = (half * this.#points.length) / 3;
    let count = 0;
    for (const [start, end] of layers.map((name) => this.#rig.layers[name])) {
      for (let t = start; t < end; t += 3) {
        const a = (visible[count] = first + triangles[t]);
        const b = (visible[count + 1] = first + triangles[t + 1 + half]);
        const c = (visible[count + 2] = first + triangles[t + 2 - half]);
        const bx = screen[3 * b] - screen[3 * a], by = screen[3 * b + 1] - screen[3 * a + 1];
        const cx = screen[3 * c] - screen[3 * a], cy = screen[3 * c + 1] - screen[3 * a + 1];
        if (bx * cy < by * cx) count += 3;
      }
    }
    return visible.subarray(0, count);
  }
}

/** Give the canvas pixels to suit its size in CSS; true if that changed it. */
function fitToStyle(canvas) {
  const { clientWidth, clientHeight } = canvas;
  const side = Math.min(clientWidth, clientHeight);
  const least = Math.min(1.5, SMOOTH_PIXELS / side), most = Math.min(2, MOST_PIXELS / side);
  const density = clamp(devicePixelRatio, least, most);
  const width = Math.round(clientWidth * density) || canvas.width;
  const height = Math.round(clientHeight * density) || canvas.height;
  if (canvas.width === width && canvas.height === height) return false;
  Object.assign(canvas, { width, height });
  // A canvas that CSS has not sized would grow with its pixels for ever.
  if (canvas.clientWidth !== clientWidth) canvas.style.width = `${clientWidth}px`;
  return true;
}

function enclose(box, other) {
  return box.map((edge, i) => (i < 2 ? Math.min : Math.max)(edge, other[i]));
}

function dot(vector, x, y, z) {
  return vector[0] * x + vector[1] * y + vector[2] * z;
}

function radians(degrees) {
  return (degrees * Math.PI) / 180;
}

/** The viewer's right, up and near in the head's axes; `side` is -1 for the mirror image. */
function cameraAxes(yaw, pitch, side) {
  const [a, b] = [radians(yaw), radians(pitch)];
  const { sin, cos } = Math;
  return [
    [-sin(a), 0, -cos(a) * side],
    [-cos(a) * sin(b), cos(b), sin(a) * sin(b) * side],
    [cos(a) * cos(b), sin(b), -sin(a) * cos(b) * side],
  ].map((axis) => Float64Array.from(axis));
}

/** Sum the triangles' normals at their corners. The midline is shared with the mirror image. */
function sumNormals(p, triangles, normals) {
  normals.fill(0);
  for (let t = 0; t < triangles.length; t += 3) {
    const a = 3 * triangles[t], b = 3 * triangles[t + 1], c = 3 * triangles[t + 2];
    const ux = p[b] - p[a], uy = p[b + 1] - p[a + 1], uz = p[b + 2] - p[a + 2];
    const vx = p[c] - p[a], vy = p[c + 1] - p[a + 1], vz = p[c + 2] - p[a + 2];
    for (let k = 0; k < 3; k++) {
      const corner = 3 * triangles[t + k];
      normals[corner] += uy * vz - uz * vy;
      normals[corner + 1] += uz * vx - ux * vz;
      if (p[corner + 2] !== 0) normals[corner + 2] += ux * vy - uy * vx;
    }
  }
}
