// The model, run in this browser by `worker.js`. It stands in for the live page's `engine.js`.

import { decode } from "./decoding.js";
import { unpack } from "./take.js";

const BROKEN = "This page cannot start. Its file may be cut short, so download it again; or use a newer Chrome, Edge or Firefox.";
const CREDIT = "The model runs on ONNX Runtime Web, © Microsoft Corporation, under the MIT License.";

/** The text of a part that `export/page.py` packed into this file, once that much has been read. */
async function part(name) {
  for (;;) {
    const element = document.querySelector(`[data-part="${name}"]`);
    if (element?.nextElementSibling || document.readyState !== "loading") return element.textContent;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

/** Gives a function that calls one of the worker's by name. */
function startWorker() {
  const worker = new Worker(import.meta.resolve("./worker.js"));
  const waiting = new Map();
  let calls = 0;
  worker.onerror = ({ message }) => waiting.forEach(({ reject }) => reject(new Error(message)));
  worker.onmessage = ({ data: { id, share, result, error } }) => {
    const { resolve, reject, progress } = waiting.get(id);
    if (share !== undefined) return progress(share);
    waiting.delete(id);
    if (error) reject(new Error(`The model failed (${error}). Close other tabs, or try a shorter sound.`));
    else resolve(result);
  };
  return (name, given, progress) =>
    new Promise((resolve, reject) => {
      waiting.set(++calls, { resolve, reject, progress });
      worker.postMessage({ id: calls, name, given });
    });
}

/** What only takes need is opened after the page is ready. */
async function load(call, { model, fps, firstTime, phoneRate }) {
  const open = async (name) => call("open", { name, text: await part(name) });
  const settings = { ...model, fps, firstTime, phoneRate }, { hear, draw } = model.live;
  call("start", { settings, runtime: await part("runtime"), wasm: await part("wasm") }).catch(broken);
  await Promise.all([open(hear), open(draw)]);
  await call("warm");
  const others = ["hear", "draw", "tell"].filter((name) => name !== hear && name !== draw);
  return { opened: Promise.all(others.map(open)).catch(broken) };
}

function broken(cause) {
  throw new Error(BROKEN, { cause });
}

export async function start() {
  const call = startWorker();
  const run = await part("run")
    .then(async (text) => JSON.parse(new TextDecoder().decode(await call("unzip", text))))
    .catch(broken);
  const ready = load(call, run).catch(broken);
  return {
    run,
    ready,
    credit: CREDIT,
    check() {},
    async predict(file, progress) {
      const { samples, rate } = await decode(file, run.maxSeconds);
      await (await ready).opened;
      return { ...(await call("predict", { samples, rate }, progress)), samples, rate: [rate], guided: [0] };
    },
    example: async (name) => unpack(await call("unzip", await part(`example${run.examples.indexOf(name)}`))),
    async stream(rate) {
      await call("listen", rate);
      return { push: (samples) => call("push", samples), close() {} };
    },
  };
}
