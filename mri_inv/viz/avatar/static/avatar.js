/**
 * The talking head.
 *
 *   import { Avatar } from "./avatar.js";
 *   const avatar = new Avatar(canvas, rig);  // rig: the JSON of Python's Rig.export()
 *   avatar.setPose(pose);                    // a Float32Array from Rig.pose(); paints at once
 *   avatar.setView("face");                  // or "cutaway" (the first view) or "see-through"
 *
 * The head starts in `rig.rest`, whose length is that of every pose. `setView` also resets the
 * camera. Dragging or the arrow keys turn the head, the wheel or + and - zoom, and a double click
 * or Home resets. Give the canvas its size in CSS; its pixels follow.
 *
 * Triangles are painted by WebGL where there is a GPU. Without one, browsers emulate WebGL slowly
 * or not at all, so a small rasteriser paints instead. A third argument, `{ webgl }`, decides.
 */

const GLASS_OPACITY = 0.18;
const DEPTH_MM = 200;
const CPU_PIXELS = 700;
const WHOLE_CANVAS = [-1, -1, 1, 1]; // left, bottom, right, top
const KEY_MOVES = {
  ArrowLeft: [10, 0, 1],
  ArrowRight: [-10, 0, 1],
  ArrowUp: [0, -10, 1],
  ArrowDown: [0, 10, 1],
  "+": [0, 0, 1.15],
  "=": [0, 0, 1.15],
  "-": [0, 0, 1 / 1.15],
};

const VERTEX_SHADER = `
attribute vec3 point;
attribute vec4 colour;
varying vec4 shade;
void main() {
  shade = colour;
  gl_Position = vec4(point, 1.0);
}`;

const FRAGMENT_SHADER = `
varying lowp vec4 shade;
void main() {
  gl_FragColor = shade;
}`;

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
  // The rig's half of the head and then its mirror image: x, y and depth from -1 to 1, and RGBA.
  #screen;
  #colours;

  constructor(canvas, rig, { webgl = hasGpu() } = {}) {
    const size = rig.points.length;
    this.#canvas = canvas;
    this.#rig = rig;
    this.#points = new Float32Array(size);
    this.#normals = new Float32Array(size);
    this.#visible = new Uint16Array(rig.triangles.length);
    this.#screen = new Float32Array(2 * size);
    this.#colours = new Uint8ClampedArray((8 * size) / 3);
    const Painter = webgl ? GpuPainter : CpuPainter;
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
    canvas.style.touchAction = "none";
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
    canvas.addEventListener("webglcontextrestored", () => this.#paint());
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
    const resized = fitToStyle(this.#canvas, this.#painter.density);
    const { far, near, glass } = this.#view;
    // The glass side stays towards the viewer.
    const flipped = glass.length > 0 && Math.sin(radians(this.#camera.yaw)) < 0;
    const [farHalf, nearHalf] = flipped ? [1, 0] : [0, 1];
    const before = this.#movingBox;
    this.#movingBox = [1, 1, -1, -1];
    this.#project(farHalf);
    if (near.length > 0) this.#project(nearHalf);

    const changed = onlyMoving && !resized ? enclose(before, this.#movingBox) : WHOLE_CANVAS;
    this.#painter.begin(changed);
    this.#painter.draw(this.#facing(near, nearHalf), false);
    this.#painter.draw(this.#facing(far, farHalf), false);
    this.#painter.draw(this.#facing(glass, nearHalf), true);
    this.#painter.end();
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
    const pixels = (2 * zoom * Math.min(width, height)) / this.#view.span;
    const [centreX, centreY] = this.#view.centre;
    const points = this.#points, normals = this.#normals;
    const screen = this.#screen, shades = this.#colours;
    for (let i = 0, v = (half * points.length) / 3; i < points.length; i += 3, v++) {
      const x = points[i] - centreX, y = points[i + 1] - centreY, z = points[i + 2];
      screen[3 * v] = (dot(right, x, y, z) * pixels) / width;
      screen[3 * v + 1] = (dot(up, x, y, z) * pixels) / height;
      screen[3 * v + 2] = -dot(out, x, y, z) / DEPTH_MM;

      const nx = normals[i], ny = normals[i + 1], nz = normals[i + 2];
      const length = Math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12;
      const onKey = Math.max(dot(key, nx, ny, nz) / length, 0);
      const onFill = Math.max(dot(fill, nx, ny, nz) / length, 0);
      for (let k = 0; k < 3; k++) {
        const light = ambient[k] + onKey * keyColour[k] + onFill * fillColour[k];
        shades[4 * v + k] = colours[i + k] * light;
      }
      const rim = 1 - Math.abs(dot(out, nx, ny, nz)) / length;
      shades[4 * v + 3] = 255 * (GLASS_OPACITY + (1 - GLASS_OPACITY) * rim * rim);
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
        if (bx * cy > by * cx) count += 3;
      }
    }
    return visible.subarray(0, count);
  }
}

class GpuPainter {
  constructor(canvas, background, screen, colours) {
    Object.assign(this, { canvas, background, attributes: [screen, colours] });
    this.gl = canvas.getContext("webgl", { alpha: false });
    this.prepare();
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => this.prepare());
  }

  get density() {
    return devicePixelRatio;
  }

  prepare() {
    const { gl } = this;
    const program = link(gl);
    this.buffers = [
      ["point", 3, gl.FLOAT],
      ["colour", 4, gl.UNSIGNED_BYTE],
    ].map(([name, size, type]) => {
      const buffer = gl.createBuffer();
      const location = gl.getAttribLocation(program, name);
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, type, type !== gl.FLOAT, 0, 0);
      return buffer;
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.clearColor(...this.background.map((level) => level / 255), 1);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.enable(gl.DEPTH_TEST);
  }

  begin() {
    const { gl, canvas } = this;
    this.attributes.forEach((values, i) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[i]);
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STREAM_DRAW);
    });
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  }

  draw(corners, translucent) {
    const { gl } = this;
    gl[translucent ? "enable" : "disable"](gl.BLEND);
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, corners, gl.STREAM_DRAW);
    gl.drawElements(gl.TRIANGLES, corners.length, gl.UNSIGNED_SHORT, 0);
  }

  end() {
    this.gl.flush();
  }
}

/** Repaints only the box that changed. */
class CpuPainter {
  constructor(canvas, [red, green, blue], screen, colours) {
    Object.assign(this, { canvas, screen, colours, background: pack(red, green, blue) });
    this.context = canvas.getContext("2d", { alpha: false });
  }

  /** Spare pixels smooth the edges of a small canvas; a large one costs no more. */
  get density() {
    return Math.min(1.5, CPU_PIXELS / Math.min(this.canvas.clientWidth, this.canvas.clientHeight));
  }

  begin([left, bottom, right, top]) {
    const { width, height } = this.canvas;
    if (this.image?.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      this.pixels = new Int32Array(this.image.data.buffer);
      this.depth = new Float32Array(width * height);
    }
    const toPixel = (edge, size) => clamp(Math.floor(((1 + edge) * size) / 2), 0, size - 1);
    [this.left, this.right] = [toPixel(left, width), toPixel(right, width) + 1];
    [this.top, this.bottom] = [toPixel(-top, height), toPixel(-bottom, height) + 1];
    for (let row = this.top * width; row < this.bottom * width; row += width) {
      this.pixels.fill(this.background, row + this.left, row + this.right);
      this.depth.fill(1, row + this.left, row + this.right);
    }
  }

  draw(corners, translucent) {
    const { screen } = this;
    for (let t = 0; t < corners.length; t += 3) {
      let a = corners[t], b = corners[t + 1], c = corners[t + 2], other;
      if (screen[3 * a + 1] < screen[3 * b + 1]) (other = a), (a = b), (b = other);
      if (screen[3 * b + 1] < screen[3 * c + 1]) (other = b), (b = c), (c = other);
      if (screen[3 * a + 1] < screen[3 * b + 1]) (other = a), (a = b), (b = other);
      this.triangle(a, b, c, translucent);
    }
  }

  /** Fill a triangle, whose corners run from the top down, row by row. */
  triangle(a, b, c, translucent) {
    const { screen, colours, pixels, depth, left, right } = this;
    const { width, height } = this.image;
    const w = width / 2, h = height / 2;
    const ax = (1 + screen[3 * a]) * w - 0.5, ay = (1 - screen[3 * a + 1]) * h - 0.5;
    const bx = (1 + screen[3 * b]) * w - 0.5, by = (1 - screen[3 * b + 1]) * h - 0.5;
    const cx = (1 + screen[3 * c]) * w - 0.5, cy = (1 - screen[3 * c + 1]) * h - 0.5;
    const top = Math.max(Math.ceil(ay), this.top), bottom = Math.min(Math.ceil(cy), this.bottom);
    if (top >= bottom || Math.max(ax, bx, cx) < left || Math.min(ax, bx, cx) > right) return;

    // Every value is that at a, plus u times the step to b, plus v times the step to c.
    const area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
    const ux = (cy - ay) / area, uy = (ax - cx) / area;
    const vx = (ay - by) / area, vy = (bx - ax) / area;
    const z = screen[3 * a + 2], zu = screen[3 * b + 2] - z, zv = screen[3 * c + 2] - z;
    const i = 4 * a, j = 4 * b, k = 4 * c;
    const red = colours[i], ru = colours[j] - red, rv = colours[k] - red;
    const green = colours[i + 1], gu = colours[j + 1] - green, gv = colours[k + 1] - green;
    const blue = colours[i + 2], bu = colours[j + 2] - blue, bv = colours[k + 2] - blue;
    const alpha = colours[i + 3], au = colours[j + 3] - alpha, av = colours[k + 3] - alpha;
    const long = (cx - ax) / (cy - ay);
    const upper = (bx - ax) / (by - ay), lower = (cx - bx) / (cy - by);
    for (let y = top; y < bottom; y++) {
      const one = ax + long * (y - ay), other = bx + (y < by ? upper : lower) * (y - by);
      const first = Math.max(Math.ceil(one < other ? one : other) | 0, left);
      const end = y * width + Math.min(Math.ceil(one < other ? other : one) | 0, right);
      let u = ux * (first - ax) + uy * (y - ay), v = vx * (first - ax) + vy * (y - ay);
      for (let at = y * width + first; at < end; at++, u += ux, v += vx) {
        const here = z + u * zu + v * zv;
        if (here >= depth[at]) continue;
        depth[at] = here;
        const rgb = pack(red + u * ru + v * rv, green + u * gu + v * gv, blue + u * bu + v * bv);
        pixels[at] = translucent ? over(rgb, pixels[at], (alpha + u * au + v * av) | 0) : rgb;
      }
    }
  }

  end() {
    const { left, top, right, bottom } = this;
    this.context.putImageData(this.image, 0, 0, left, top, right - left, bottom - top);
  }
}

function pack(red, green, blue) {
  return 0xff000000 | (blue << 16) | (green << 8) | red;
}

/** Blend packed colours; red and blue lie far enough apart to share one product. */
function over(front, back, alpha) {
  const redBlue = Math.imul(front & 0xff00ff, alpha) + Math.imul(back & 0xff00ff, 256 - alpha);
  const green = (front & 0xff00) * alpha + (back & 0xff00) * (256 - alpha);
  return 0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

function hasGpu() {
  const gl = document.createElement("canvas").getContext("webgl");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const name = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return gl !== null && !/swiftshader|llvmpipe|basic render/i.test(name);
}

/** Give the canvas `density` pixels for each of CSS; true if that changed it. */
function fitToStyle(canvas, density) {
  const { clientWidth, clientHeight } = canvas;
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

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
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

function link(gl) {
  const program = gl.createProgram();
  for (const [type, source] of [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  return program;
}
