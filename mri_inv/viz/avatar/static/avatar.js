/**
 * The talking head in WebGL.
 *
 *   import { Avatar } from "./avatar.js";
 *   const avatar = new Avatar(canvas, rig);  // rig: the JSON of Python's Rig.export()
 *   avatar.setPose(pose);                    // a Float32Array from Rig.pose(); paints at once
 *   avatar.setView("face");                  // or "cutaway" (the first view) or "see-through"
 *
 * The head starts in `rig.rest`, whose length is that of every pose. `setView` also resets the
 * camera. Dragging or the arrow keys turn the head, the wheel or + and - zoom, and a double click
 * or Home resets. Give the canvas its size in CSS; its pixels follow. The constructor throws an
 * Error fit to show to the user if the browser has no WebGL.
 */

const GLASS_OPACITY = 0.3;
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
attribute vec3 point, normal, colour;
uniform mat3 turn;
uniform vec3 centre, scale, ambient, lights[4];
uniform float side, opacity;
varying vec4 shade;
void main() {
  vec3 flip = vec3(1.0, 1.0, side);
  vec3 n = normalize(turn * (normal * flip));
  vec3 light = ambient + max(dot(n, lights[0]), 0.0) * lights[1]
                       + max(dot(n, lights[2]), 0.0) * lights[3];
  float rim = 1.0 - abs(n.z);
  shade = vec4(colour / 255.0 * light, opacity + (1.0 - opacity) * rim * rim);
  gl_Position = vec4(turn * (point * flip - centre) * scale, 1.0);
}`;

const FRAGMENT_SHADER = `
precision mediump float;
uniform vec3 airway;
varying vec4 shade;
void main() {
  gl_FragColor = gl_FrontFacing ? shade : vec4(airway / 255.0, 1.0);
}`;

export class Avatar {
  #canvas;
  #gl;
  #program;
  #rig;
  #points;
  #normals;
  #buffers;
  #view;
  #camera;

  constructor(canvas, rig) {
    this.#gl = canvas.getContext("webgl", { alpha: false });
    if (!this.#gl) throw new Error("The avatar needs WebGL: turn it on in the browser's settings.");
    this.#canvas = canvas;
    this.#rig = rig;
    this.#points = new Float32Array(rig.points.length);
    this.#normals = new Float32Array(rig.points.length);
    this.#move(rig.rest);
    this.#prepare();
    this.#listen();
    this.setView("cutaway");
  }

  setPose(pose) {
    this.#move(pose);
    this.#paint();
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
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.#prepare();
      this.#paint();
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

  #prepare() {
    const gl = this.#gl;
    const rig = this.#rig;
    this.#program = link(gl);
    this.#buffers = {};
    for (const name of ["point", "normal", "colour"]) {
      const location = gl.getAttribLocation(this.#program, name);
      gl.bindBuffer(gl.ARRAY_BUFFER, (this.#buffers[name] = gl.createBuffer()));
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, 3, gl.FLOAT, false, 0, 0);
    }
    this.#upload("colour", new Float32Array(rig.colours));
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint16Array(rig.triangles), gl.STATIC_DRAW);
    gl.uniform3fv(this.#uniform("ambient"), rig.ambient);
    gl.uniform3fv(this.#uniform("lights"), rig.lights.flat(2));
    gl.uniform3fv(this.#uniform("airway"), rig.airway);
    gl.clearColor(...rig.background.map((level) => level / 255), 1);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.enable(gl.DEPTH_TEST);
  }

  #uniform(name) {
    return this.#gl.getUniformLocation(this.#program, name);
  }

  #upload(name, values) {
    const gl = this.#gl;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers[name]);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.DYNAMIC_DRAW);
  }

  #paint() {
    const gl = this.#gl;
    this.#aim();
    this.#upload("point", this.#points);
    this.#upload("normal", this.#normals);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#draw(this.#view.solid, 1);
    gl.enable(gl.BLEND);
    gl.enable(gl.CULL_FACE);
    this.#draw(this.#view.glass, GLASS_OPACITY);
    gl.disable(gl.BLEND);
    gl.disable(gl.CULL_FACE);
  }

  #aim() {
    const gl = this.#gl;
    const canvas = this.#canvas;
    const width = Math.round(canvas.clientWidth * devicePixelRatio) || canvas.width;
    const height = Math.round(canvas.clientHeight * devicePixelRatio) || canvas.height;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);

    const { yaw, pitch, zoom } = this.#camera;
    const pixels = (2 * zoom * Math.min(width, height)) / this.#view.span;
    gl.uniformMatrix3fv(this.#uniform("turn"), false, rotation(yaw, pitch));
    gl.uniform3f(this.#uniform("centre"), ...this.#view.centre, 0);
    gl.uniform3f(this.#uniform("scale"), pixels / width, pixels / height, -1 / 250);
  }

  #draw(layers, opacity) {
    const gl = this.#gl;
    gl.uniform1f(this.#uniform("opacity"), opacity);
    for (const side of this.#view.mirror ? [1, -1] : [1]) {
      gl.uniform1f(this.#uniform("side"), side);
      gl.frontFace(side > 0 ? gl.CCW : gl.CW);
      for (const [start, end] of layers.map((name) => this.#rig.layers[name])) {
        gl.drawElements(gl.TRIANGLES, end - start, gl.UNSIGNED_SHORT, 2 * start);
      }
    }
  }
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** From the head's axes (forward, up, side) to the viewer's (right, up, near), by columns. */
function rotation(yaw, pitch) {
  const [a, b] = [yaw, pitch].map((degrees) => (degrees * Math.PI) / 180);
  const { sin, cos } = Math;
  return [
    [-sin(a), -cos(a) * sin(b), cos(a) * cos(b)],
    [0, cos(b), sin(b)],
    [-cos(a), sin(a) * sin(b), -sin(a) * cos(b)],
  ].flat();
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
