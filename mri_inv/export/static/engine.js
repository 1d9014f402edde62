// The model, run in this browser by `worker.js`. It stands in for the live page's `engine.js`.

import { decode } from "./decoding.js";
import { unpack } from "./take.js";

const BROKEN = "This page cannot start. Its file may be cut short, so download it again; or use a newer Chrome, Edge or Firefox.";
const CREDIT = "The model runs on ONNX Runtime Web, © Microsoft Corporation, under the MIT License.";

/** A part that `export/page.py` packed into this file. */
async function part(name) {
  const { body } = await fetch(`data:;base64,${document.querySelector(`[data-part="${name}"]`).textContent}`);
  return new Response(body.pipeThrough(new DecompressionStream("gzip")));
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

async function load() {
  const call = startWorker();
  const names = Array.from(document.querySelectorAll("[data-part]"), (each) => each.dataset.part);
  const wanted = names.filter((name) => !/^(example|run$)/.test(name));
  const parts = Object.fromEntries(await Promise.all(wanted.map(async (name) => [name, await (await part(name)).blob()])));
  const run = await (await part("run")).json();
  const { model, fps, firstTime, phoneRate } = run;
  await call("load", { parts, settings: { ...model, fps, firstTime, phoneRate } });
  return { run, call };
}

export async function start() {
  const { run, call } = await load().catch((cause) => {
    throw new Error(BROKEN, { cause });
  });
  return {
    run,
    credit: CREDIT,
    check() {},
    async predict(file, progress) {
      const { samples, rate } = await decode(file, run.maxSeconds);
      return { ...(await call("predict", { samples, rate }, progress)), samples, rate: [rate], guided: [0] };
    },
    example: async (name) => unpack(await (await part(`example${run.examples.indexOf(name)}`)).arrayBuffer()),
    async stream(rate) {
      await call("listen", rate);
      return { push: (samples) => call("push", samples), close() {} };
    },
  };
}
