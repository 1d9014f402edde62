// Feeds the exported graphs of `export/steps.py`, away from the page's own thread.
//
// It is a classic script, because a page that is opened from a file may start no module as a worker.

const PROGRESS_MS = 300;

const graphs = {};
let ort, settings, stream;
let newest = 0; // the last request to predict or to listen; a take that it overtakes is given up
let queue = Promise.resolve();

const tensor = (values, shape = [values.length]) => new ort.Tensor("float32", values, shape);
const timeOf = (frame) => settings.firstTime + frame / settings.fps;

function joined(parts) {
  const whole = new parts[0].constructor(parts.reduce((sum, each) => sum + each.length, 0));
  parts.reduce((at, each) => (whole.set(each, at), at + each.length), 0);
  return whole;
}

function unzip(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

/** The run's own filter, as a function from sound at `rate` to a range of the model's samples. */
function resampler(rate) {
  const { filter, rate: target } = settings;
  const fine = filter.taps[Object.keys(filter.taps).findLast((each) => each <= rate)];
  const middle = (fine.length - 1) / 2, step = filter.rate / rate, reach = Math.ceil(middle / step);
  const phases = new Map();
  const tapsAt = (phase) =>
    Float32Array.from({ length: 2 * reach + 2 }, (_, k) => {
      const place = middle + (k - reach - phase / target) * step, below = Math.floor(place);
      return step * ((fine[below] ?? 0) * (below + 1 - place) + (fine[below + 1] ?? 0) * (place - below));
    });
  /** `source` starts at its sample number `dropped`. */
  function resample(source, dropped, from, to) {
    return Float32Array.from({ length: Math.max(to - from, 0) }, (_, i) => {
      const phase = ((from + i) * rate) % target, first = Math.floor(((from + i) * rate) / target) - reach - dropped;
      if (!phases.has(phase)) phases.set(phase, tapsAt(phase));
      const taps = phases.get(phase), end = Math.min(taps.length, source.length - first);
      let sum = 0;
      for (let k = Math.max(-first, 0); k < end; k++) sum += taps[k] * source[first + k];
      return sum;
    });
  }
  return { resample, reach };
}

/** The pictures and widths at `rows`, from just the features that they read. */
function draw(graph, features, rows, [past, ahead]) {
  const [count, ...shape] = features.dims, size = features.size / count;
  const first = Math.max(Math.floor(rows[0]) - past, 0), stop = Math.min(Math.floor(rows.at(-1) + ahead + 1e-6) + 1, count);
  const near = tensor(features.data.subarray(first * size, stop * size), [stop - first, ...shape]);
  return graph.run({ features: near, rows: tensor(Float32Array.from(rows, (row) => row - first)) });
}

/** A rolling window of sound, of which only the newest frame is drawn. */
class Stream {
  source = new Float32Array();
  dropped = 0;
  window = new Float32Array(); // at the model's rate, from its sample number `start`
  start = 0;
  earlier = new Float32Array(); // the powers of the blocks before the window
  powers = new Float32Array(); // and of those in it
  rows = []; // of features, from number `firstRow`
  firstRow = 0;
  next = 0; // the number of the frame

  constructor(rate) {
    Object.assign(this, { rate, ...resampler(rate) });
  }

  /** Seconds of sound that a frame needs. */
  due(frame) {
    const { phoneRate, live } = settings;
    return Math.floor(timeOf(frame) * phoneRate + live.rowsAhead + 1e-6) / phoneRate + live.soundAhead;
  }

  async push(samples) {
    // A microphone starts with zeros, above which the room's own noise would pass for speech.
    if (!this.source.length && !samples.some(Boolean)) return { count: 0, wanted: 0 };
    this.source = joined([this.source, samples]);
    const seconds = (this.dropped + this.source.length) / this.rate, first = this.next;
    while (this.due(this.next) <= seconds) this.next++;
    const answer = { count: this.next - first, age: seconds - timeOf(this.next - 1), wanted: this.due(this.next) - seconds };
    if (answer.count) answer.picture = await this.picture(timeOf(this.next - 1));
    return answer;
  }

  async picture(time) {
    const { phoneRate, live } = settings, row = time * phoneRate;
    const first = Math.max(Math.floor(row) - live.rowsPast, 0), last = Math.floor(row + live.rowsAhead + 1e-6);
    this.rows = live.settled ? this.rows.slice(first - this.firstRow) : [];
    this.firstRow = first;
    if (first + this.rows.length <= last) this.rows.push(...(await this.hear(first + this.rows.length, last)));
    const features = tensor(joined(this.rows), [this.rows.length, ...this.shape]);
    return (await draw(graphs[live.draw], features, [row - first], [live.rowsPast, live.rowsAhead])).pictures.data;
  }

  /** These rows of features, from a window that has moved on to the sound that they read. */
  async hear(first, last) {
    const { rate, block, levelBlocks, phoneRate, live } = settings;
    const heard = this.dropped + this.source.length, made = this.start + this.window.length;
    const fresh = this.resample(this.source, this.dropped, made, Math.floor(((heard - this.reach) * rate) / this.rate));
    const passed = Math.floor(((first / phoneRate - live.soundPast) * rate - this.start) / block);
    const blocks = Math.min(Math.max(passed, 0), this.powers.length);
    this.window = joined([this.window.subarray(blocks * block), fresh]);
    this.earlier = joined([this.earlier, this.powers.subarray(0, blocks)]).subarray(-levelBlocks);
    this.start += blocks * block;
    this.source = this.source.subarray(-4 * this.reach);
    this.dropped = heard - this.source.length;

    const samples = this.window.length < block ? joined([this.window, new Float32Array(block)]) : this.window;
    const { features, powers } = await graphs[live.hear].run({ samples: tensor(samples), earlier: tensor(this.earlier) });
    [this.powers, this.shape] = [powers.data, features.dims.slice(1)];
    const size = features.size / features.dims[0], from = first - (this.start * phoneRate) / rate;
    return Array.from({ length: last - first + 1 }, (_, i) => features.data.slice((from + i) * size, (from + i + 1) * size));
  }
}

const handlers = {
  unzip,

  async start({ settings: given, runtime, wasm }) {
    settings = given;
    ort = await import(new FileReaderSync().readAsDataURL(new Blob([await unzip(runtime)], { type: "text/javascript" })));
    Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: await unzip(wasm), wasmPaths: { wasm: "data:," } });
    ort.env.logLevel = "error";
  },

  /** A graph was optimised when it was exported. */
  async open({ name, text }) {
    graphs[name] = await ort.InferenceSession.create(await unzip(text), { graphOptimizationLevel: "disabled" });
  },

  warm: () => new Stream(settings.rate).push(new Float32Array(settings.rate / 5).fill(1e-4)),

  listen(rate) {
    stream = new Stream(rate);
  },

  push: (samples) => stream.push(samples),

  async predict({ samples, rate }, id) {
    const frames = (samples.length / rate) * settings.fps;
    const count = Math.max(Math.round(frames) - (frames % 2 === 0.5), 1); // a half goes to the even, as in Python
    const limited = resampler(rate).resample(samples, 0, 0, Math.ceil((samples.length * settings.rate) / rate));
    const { features, levelled } = await graphs.hear.run({ samples: tensor(limited), earlier: tensor(new Float32Array()) });
    const pieces = [];
    for (let first = 0, told = performance.now(); first < count; first += settings.framesAtOnce) {
      const length = Math.min(settings.framesAtOnce, count - first);
      const rows = Array.from({ length }, (_, i) => timeOf(first + i) * settings.phoneRate);
      pieces.push(await draw(graphs.draw, features, rows, settings.rows));
      if (performance.now() - told < PROGRESS_MS) continue;
      postMessage({ id, share: first / count });
      told = await new Promise((resolve) => setTimeout(() => resolve(performance.now())));
      if (id !== newest) return null;
    }
    const told = Object.entries(await graphs.tell.run({ levelled, features })).map(([name, { data }]) => [name, data]);
    const drawn = ["pictures", "widths"].map((name) => [name, joined(pieces.map((each) => each[name].data))]);
    return Object.fromEntries([...told, ...drawn]);
  },
};

onmessage = ({ data: { id, name, given } }) => {
  if (name === "predict" || name === "listen") newest = id;
  queue = queue
    .then(() => handlers[name](given, id))
    .then(
      (result) => postMessage({ id, result }),
      (error) => postMessage({ id, error: String(error.message ?? error) }),
    );
};
