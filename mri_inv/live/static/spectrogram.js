// Wide-band, as phoneticians read them: short Gaussian windows, pre-emphasis, and dark for loud.

export const TOP_HZ = 8000;

const BANDS = 80;
const DEVIATION_SECONDS = 0.0012;
const RANGE_DB = 50;
const QUIETEST_TOP_DB = -35; // under the take's peak, so that a pause is not drawn as noise

/** A canvas with a column for each of these times in the take. */
export function spectrogram({ samples, rate, peak }, times) {
  const reach = Math.ceil(3 * DEVIATION_SECONDS * rate), size = 2 * reach + 1;
  const waves = [Math.cos, Math.sin].map((wave) =>
    Float32Array.from({ length: BANDS * size }, (_, at) => {
      const hertz = TOP_HZ * (1 - (Math.floor(at / size) + 0.5) / BANDS), time = ((at % size) - reach) / rate;
      const gain = hertz < rate / 2 ? Math.min(hertz / 3000, 1) / reach : 0;
      return gain * Math.exp(-0.5 * (time / DEVIATION_SECONDS) ** 2) * wave(2 * Math.PI * hertz * time);
    }),
  );
  const [cosines, sines] = waves;
  const levels = new Float32Array(BANDS * times.length);
  times.forEach((time, column) => {
    const first = Math.round(time * rate) - reach;
    const from = Math.max(-first, 0), to = Math.min(size, samples.length - first);
    for (let band = 0; band < BANDS; band++) {
      let real = 0, imaginary = 0;
      for (let k = from, at = band * size + from; k < to; k++, at++) {
        real += samples[first + k] * cosines[at];
        imaginary += samples[first + k] * sines[at];
      }
      levels[band * times.length + column] = 10 * Math.log10(real * real + imaginary * imaginary + 1e-20);
    }
  });
  const top = levels.reduce((a, b) => Math.max(a, b), 20 * Math.log10(peak + 1e-4) + QUIETEST_TOP_DB);
  const image = new ImageData(times.length, BANDS);
  levels.forEach((level, at) => (image.data[4 * at + 3] = 255 * (1 + (level - top) / RANGE_DB)));
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: BANDS });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
