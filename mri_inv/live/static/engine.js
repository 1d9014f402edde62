// The model, as `mri-inv live` serves it. An exported page has its own `engine.js` in place of this.
//
// `start(ontrouble)` gives `{run, ready, credit, check, predict, example, stream}`. The others may be
// used once `ready` has been awaited. `check` fails if the model is out of reach, `predict` and
// `example` give a take's arrays, and `stream` gives `{push, close}`.

import { unpack } from "./take.js";

const GONE = "The server is not answering. Start `mri-inv live` again; your takes are still here.";
const HUNG = "The server has stopped answering. Wait, or start `mri-inv live` again; your takes are still here.";
const REPLACED = "The server now has another run. Save the sound of any take that you want to keep, and reload this page.";
const PULSE_MS = 1500;
const PATIENCE_MS = 4000;
const HEADER_BYTES = 12;

async function request(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw new Error(error.name === "TimeoutError" ? HUNG : (options?.signal?.reason?.message ?? GONE));
  });
  if (!response.ok) throw new Error(response.status === 404 ? REPLACED : await response.text());
  return response;
}

/** `ontrouble` gets an error when the server is lost, and null when it is back. */
export async function start(ontrouble) {
  const run = await (await request("run", { signal: AbortSignal.timeout(5 * PATIENCE_MS) })).json();
  const check = () => request(`${run.key}/alive`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  let [trouble, waiting] = [null, new AbortController()];

  async function pulse() {
    const now = await check().then(() => null, (error) => error);
    if (now) {
      waiting.abort(now);
      waiting = new AbortController();
    }
    if (now?.message !== trouble?.message) ontrouble((trouble = now));
    setTimeout(pulse, PULSE_MS);
  }

  async function take(route, name, options) {
    await check(); // or a refused upload would look like a lost server
    const path = `${run.key}/${route}?${new URLSearchParams({ name })}`;
    return unpack(await (await request(path, { ...options, signal: waiting.signal })).arrayBuffer());
  }

  setTimeout(pulse, PULSE_MS);
  return {
    run,
    ready: null,
    credit: "",
    check,
    predict: (file) => take("take", file.name, { method: "POST", body: file }),
    example: (name) => take("example", name),
    stream: (sampleRate) => openStream(run, sampleRate),
  };
}

async function openStream(run, sampleRate) {
  const socket = new WebSocket(`ws://${location.host}/${run.key}/stream/${sampleRate}`);
  socket.binaryType = "arraybuffer";
  let [closed, answer] = [null, null];
  const next = () => new Promise((resolve, reject) => (closed ? reject(closed) : (answer = { resolve, reject })));
  socket.onopen = socket.onmessage = ({ data }) => answer.resolve(data);
  socket.onclose = ({ reason }) => answer.reject((closed = new Error(reason || GONE)));
  await next();
  return {
    close: () => socket.close(),
    async push(samples) {
      if (!closed) socket.send(samples);
      const bytes = await next();
      const [count, age, wanted] = new Float32Array(bytes, 0, 3);
      return { count, age, wanted, picture: new (run.rig ? Float32Array : Uint8Array)(bytes, HEADER_BYTES) };
    },
  };
}
