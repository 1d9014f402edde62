/**
 * A small triangle rasteriser, so that the page needs no GPU or WebGL. Videos use `raster.py`.
 *
 * The painter shares its owner's `screen` (column, row and depth of each vertex, with the centres
 * of pixels at whole numbers) and `colours` (RGBA). A picture is `begin(box that changed)`, any
 * `draw(corners, translucent)`, then `end()`. Only that box is painted again.
 */

export class Painter {
  constructor(canvas, [red, green, blue], screen, colours) {
    Object.assign(this, { canvas, screen, colours, background: pack(red, green, blue) });
    this.context = canvas.getContext("2d", { alpha: false });
  }

  begin([left, top, right, bottom]) {
    const { width, height } = this.canvas;
    if (this.image?.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      this.pixels = new Int32Array(this.image.data.buffer);
      this.depth = new Float32Array(width * height);
    }
    const toPixel = (edge, size) => clamp(Math.floor(edge), 0, size - 1);
    [this.left, this.right] = [toPixel(left, width), toPixel(right, width) + 1];
    [this.top, this.bottom] = [toPixel(top, height), toPixel(bottom, height) + 1];
    for (let row = this.top * width; row < this.bottom * width; row += width) {
      this.pixels.fill(this.background, row + this.left, row + this.right);
      this.depth.fill(Infinity, row + this.left, row + this.right);
    }
  }

  draw(corners, translucent) {
    const { screen } = this;
    for (let t = 0; t < corners.length; t += 3) {
      let a = corners[t], b = corners[t + 1], c = corners[t + 2], other;
      if (screen[3 * a + 1] > screen[3 * b + 1]) (other = a), (a = b), (b = other);
      if (screen[3 * b + 1] > screen[3 * c + 1]) (other = b), (b = c), (c = other);
      if (screen[3 * a + 1] > screen[3 * b + 1]) (other = a), (a = b), (b = other);
      this.triangle(a, b, c, translucent);
    }
  }

  /** Fill a triangle, whose corners run from the top down, row by row. */
  triangle(a, b, c, translucent) {
    const { screen, colours, pixels, depth, left, right } = this;
    const { width } = this.image;
    const ax = screen[3 * a], ay = screen[3 * a + 1];
    const bx = screen[3 * b], by = screen[3 * b + 1];
    const cx = screen[3 * c], cy = screen[3 * c + 1];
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

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
