// The live page: its buttons and keys, and what it says.

import { openMicrophone, wavFile } from "./microphone.js";
import { Replay } from "./replay.js";
import { makeScreen } from "./screen.js";
import { request } from "./server.js";
import { LiveStream } from "./stream.js";

const READOUT_MS = 100;
const LATENCY_SECONDS = 5;
const READY = "Start the microphone and speak, or drop a sound file here.";
const VIDEO_VIEWS = { cutaway: "cutaway", face: "face", "see-through": "both" };

const $ = (id) => document.getElementById(id);
const label = (id, text) => ($(id).firstElementChild.textContent = text);
const chosen = (id) => $(id).querySelector("[aria-pressed=true]").value;

function report(text, tone = "muted") {
  $("status").textContent = text;
  $("status").className = `grow ${tone}`;
}

function fail(error) {
  report(error.message, "bad");
  if (document.fullscreenElement) document.exitFullscreen();
}

addEventListener("unhandledrejection", ({ reason }) => fail(reason));
const run = await (await request("run").catch((error) => (fail(error), Promise.reject(error)))).json();
const screen = makeScreen($("picture"), run);
const replay = new Replay(screen, (error) => (fail(error), renderReplay()));
const { audio } = replay;
const clipButtons = new Map();
const unsaved = new Set();
let live = null; // {microphone, stream, peak, latencies, recorded}, while the microphone is on
let recordings = 0;

/** Keep the buttons `ids` off until `work` has ended, and show its error if it has one. */
async function busy(ids, work) {
  for (const id of ids) $(id).disabled = true;
  await work().catch(fail);
  for (const id of ids) $(id).disabled = false;
}

function listen() {
  return busy(["listen", "record"], async () => {
    report("Waiting for the microphone…");
    const microphone = await openMicrophone();
    const stream = new LiveStream(run, microphone.sampleRate, screen);
    replay.close();
    live = { microphone, stream, peak: 0, latencies: [], recorded: null };
    microphone.onblock = hear;
    microphone.onlost = () => interrupt("The microphone was unplugged or turned off. Start it again.");
    stream.addEventListener("failed", ({ detail }) => interrupt(detail));
    stream.addEventListener("painted", ({ detail }) => {
      live.latencies.push(...detail);
      dispatchEvent(new CustomEvent("painted", { detail }));
    });
    report("Listening. No sound leaves this computer.", "good");
    renderLive();
    renderReplay();
  });
}

function hear(samples, end) {
  live.stream.push(samples, end);
  for (const sample of samples) live.peak = Math.max(live.peak, Math.abs(sample));
  if (!live.recorded) return;
  const seconds = ((live.recorded.length + 1) * samples.length) / live.microphone.sampleRate;
  if (seconds > run.maxSeconds) stopAndReplay();
  else live.recorded.push(samples);
}

/** Turn the microphone off. A recording under way joins the clips, and is returned. */
function stop() {
  if (!live) return null;
  const { microphone, stream, recorded } = live;
  live = null;
  microphone.close();
  stream.close();
  renderLive();
  if (!recorded?.length) return null;
  const file = wavFile(recorded, microphone.sampleRate, `Recording ${++recordings}`);
  unsaved.add(file);
  list(file);
  return file;
}

function interrupt(message) {
  stop();
  fail({ message });
}

function stopAndReplay() {
  const file = stop();
  if (file) open(file);
  else report(READY);
}

function list(file) {
  if (clipButtons.has(file)) return;
  const button = Object.assign(document.createElement("button"), { textContent: file.name });
  button.onclick = () => open(file);
  clipButtons.set(file, button);
  $("clips").prepend(button);
}

async function open(file) {
  if (file.size > run.maxBytes) {
    throw new Error(`${file.name}: it is over this page's limit of ${run.maxBytes / 2 ** 20} MiB; use \`mri-inv predict\``);
  }
  stop();
  report(`Predicting ${file.name}…`);
  const opened = replay.open(file);
  renderReplay();
  if (!(await opened)) return;
  list(file);
  report(`Replaying ${file.name}`);
  renderReplay();
  play();
}

function play() {
  audio.play().catch(() => {}); // a browser may want a click first; the button then says Play
}

function save() {
  const [{ file }, slow] = [replay.clip, chosen("speeds")];
  const name = `${file.name.replace(/\.\w+$/, "")}${slow > 1 ? ` (${slow}x slower)` : ""}.mp4`;
  return busy(["save"], async () => {
    report(`Making ${name}…`);
    const href = URL.createObjectURL(await replay.video(slow, VIDEO_VIEWS[chosen("views")]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    unsaved.delete(file);
    report(`${name} is ready in your browser's downloads.`, "good");
  });
}

function renderLive() {
  const { peak = 0, latencies = [], recorded, microphone } = live ?? {};
  latencies.splice(0, latencies.length - Math.round(LATENCY_SECONDS * run.fps));
  const sorted = Float32Array.from(latencies).sort();
  for (const [id, share] of [["median", 0.5], ["p95", 0.95]]) {
    $(id).textContent = sorted[Math.floor(share * sorted.length)]?.toFixed(0) ?? "–";
  }
  $("level").value = 20 * Math.log10(peak + 1e-9);
  if (live) live.peak = 0;
  const seconds = recorded && (recorded.length * (recorded[0]?.length ?? 0)) / microphone.sampleRate;
  label("listen", live ? "Stop" : "Start");
  label("record", recorded ? `Finish (${Math.floor(seconds)} of ${run.maxSeconds} s)` : "Record");
  $("record").ariaPressed = Boolean(recorded);
}

function renderReplay() {
  const { file, peaks = [] } = replay.clip ?? {};
  const top = Math.max(...peaks, 1e-3) / 0.9;
  const edge = (sign) => peaks.map((peak, i) => [(i + 0.5) / peaks.length, (sign * peak) / top]);
  $("waveform").setAttribute("points", [...edge(1), ...edge(-1).reverse()].join(" "));
  $("replay").disabled = !file;
  for (const [each, button] of clipButtons) button.ariaPressed = each === file;
}

function caption() {
  if (run.builtin) return "This head is a model, not yours. It makes the English sounds that are nearest to what it hears.";
  if (run.simulated) return "Simulated speaker: this model has only heard the phantom, and will misread a real voice.";
  return run.rig
    ? `Predicted from sound. These are the movements of training speaker ${run.speaker} in a generic head, not your anatomy.`
    : `Predicted from sound. The anatomy is that of training speaker ${run.speaker}, not yours.`;
}

function onChoice(id, choose) {
  for (const button of $(id).children) {
    button.onclick = () => {
      for (const each of $(id).children) each.ariaPressed = each === button;
      choose(button.value);
    };
  }
}

$("listen").onclick = () => (live ? stopAndReplay() : listen());
$("record").onclick = async () => {
  if (live?.recorded) return stopAndReplay();
  if (!live) await listen();
  if (live) live.recorded = [];
};
$("play").onclick = () => (audio.paused ? play() : audio.pause());
$("position").oninput = () => {
  audio.pause();
  audio.currentTime = $("position").valueAsNumber;
};
$("save").onclick = save;
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  if ($("file").files.length) open($("file").files[0]);
  $("file").value = "";
};
$("enlarge").onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : document.querySelector("main").requestFullscreen();
onChoice("speeds", (slow) => (audio.playbackRate = audio.defaultPlaybackRate = 1 / slow));
onChoice("views", screen.setView);

audio.onplay = audio.onpause = () => label("play", audio.paused ? "Play" : "Pause");
audio.onloadedmetadata = () => ($("position").max = audio.duration);
audio.ontimeupdate = () => {
  $("position").value = audio.currentTime;
  $("time").textContent = `${audio.currentTime.toFixed(2)} s`;
};

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop" && event.dataTransfer.files.length) open(event.dataTransfer.files[0]);
  });
}
addEventListener("keydown", (event) => {
  const button = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]:enabled`);
  if (!button || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});
addEventListener("beforeunload", (event) => {
  if (unsaved.size || live?.recorded) event.preventDefault();
});
setInterval(() => live && renderLive(), READOUT_MS);

document.title = $("title").textContent = `Live ${run.rig ? "avatar" : "MRI"} of ${run.speaker}`;
$("avatar").hidden = !run.rig;
$("look-ahead").textContent = `Includes up to ${Math.round(1000 * run.lookAhead)} ms for which the ${run.model} model listens ahead.`;
$("limits").textContent = `Or drop one on the page. A file or recording can be up to ${run.maxSeconds} s long.`;
$("caption").classList.toggle("warn", run.simulated && !run.builtin);
$("caption").textContent = caption();
screen.paint(await (await request("rest")).arrayBuffer());
report(READY);
