/**
 * Two ways to paint lit triangles on a canvas: WebGL, and a rasteriser for browsers without a GPU.
 *
 * A painter shares its owner's `screen` (x, y and depth of each vertex, from -1 to 1) and `colours`
 * (RGBA). A picture is `begin(box that changed)`, any `draw(corners, translucent)`, then `end()`.
 */

const CPU_PIXELS = 700;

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

export class GpuPainter {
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
    // Anti-aliasing would let triangles seen edge-on shine through the cut.
    gl.enable(gl.POLYGON_OFFSET_FILL);
    gl.polygonOffset(1.5, 0);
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
export class CpuPainter {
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

export function hasGpu() {
  const gl = document.createElement("canvas").getContext("webgl");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const name = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return gl !== null && !/swiftshader|llvmpipe|basic render/i.test(name);
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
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
