// The page: what is on it at each moment, and what its buttons do. Where the model runs is `engine.js`'s.

import { $, button, chosen, fail, label, onChoice, onFile, onToggle, report } from "./controls.js";
import { start } from "./engine.js";
import { Listening } from "./listening.js";
import { inWords } from "./regions.js";
import { Replay } from "./replay.js";
import { download, SPEEDS, still, video } from "./saving.js";
import { Screen } from "./screen.js";
import { Take } from "./take.js";

const READOUT_MS = 100;
const READY = "Start the microphone with Speak and watch, or Record a word to look at it slowly.";

let listening = null; // while the microphone is on
let current = null;
let held = null;
let opening = null; // the entry that is being predicted
let saving = null; // stops the video that is being made
let starting = false;
let recordings = 0;
const entries = new Map(); // from each list's button to {name, load}
const unsaved = new Set();

const orGiveUp = (work) => Promise.resolve(work).catch((error) => new Promise(() => fail(error)));
const engine = await orGiveUp(start((error) => (error ? interrupt(error) : report("The server is back.", "good"))));
const { run } = engine;
const screens = { held: new Screen($("held"), run), current: new Screen($("current"), run) };
const replay = new Replay($("timeline"));

async function listen() {
  if (starting) return;
  [starting, opening] = [true, null];
  replay.audio.pause();
  report("Waiting for the microphone…");
  listening = await Listening.open(engine, screens.current).finally(() => (starting = false));
  Object.assign(listening, { onfull: stopAndReplay, onfailed: interrupt });
  current = null;
  render();
}

/** Turn the microphone off. A recording under way joins the takes, and its entry is returned. */
function stop() {
  const file = listening?.close(`Recording ${recordings + 1}.wav`);
  if (listening) screens.current.paint(run.rest);
  listening = null;
  renderMicrophone();
  if (!file) return null;
  const entry = { name: `Recording ${++recordings}`, file, load: (progress) => engine.predict(file, progress) };
  const keep = () => (download(file, file.name), unsaved.delete(entry));
  unsaved.add(entry);
  list(entry).append(button("Save sound", keep, { ariaLabel: `Save sound of ${entry.name}` }));
  return entry;
}

function interrupt(error) {
  stop();
  render();
  fail(error);
}

function stopAndReplay() {
  const entry = stop();
  if (entry) return open(entry);
  render();
  report(READY);
}

function entryButton(entry, more) {
  const made = button(entry.name, () => open(entry), more);
  entries.set(made, entry);
  return made;
}

function list(entry) {
  const row = document.createElement("li");
  row.append(entryButton(entry, { className: "grow" }));
  $("clips").prepend(row);
  return row;
}

async function openFile(file) {
  if (!file.size) throw new Error(`${file.name} is empty. Record or copy it again.`);
  if (file.size > run.maxBytes) throw new Error(`${file.name} is over this page's limit of ${run.maxBytes / 2 ** 20} MiB. Cut it shorter.`);
  const load = async (progress) => {
    const content = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read. It may be a folder, or have been moved or changed; choose the sound file again.`);
    });
    return engine.predict(new File([content], file.name), progress);
  };
  await open({ name: file.name, load });
}

async function open(entry) {
  stop();
  replay.audio.pause();
  opening = entry;
  const working = `Working out ${entry.name}…`;
  report(working);
  const progress = (share) => opening === entry && report(`${working} ${10 * Math.floor(10 * share)}%`);
  const arrays = entry === held?.entry ? null : await entry.load(progress).catch((error) => opening === entry && Promise.reject(error));
  if (opening !== entry) return;
  if (![...entries.values()].includes(entry)) list(entry);
  current = arrays ? Object.assign(new Take(run, entry.name, arrays), { entry }) : null;
  opening = null;
  hear(current ?? held);
  document.querySelector("main").scrollIntoView({ block: "nearest" });
}

function hear(take) {
  render(take);
  report(take.problem ? `${take.name}: ${take.problem}` : `Replaying ${take.title}`, take.problem ? "warn" : "muted");
  replay.play();
}

function hold(holding) {
  [held, current] = holding ? [current, null] : [null, current ?? (listening ? null : held)];
  if (!current && !listening) screens.current.paint(run.rest);
  render();
  report(holding ? `Holding ${held.name}. Now record or choose the take to compare with it.` : READY);
}

async function save(make, remark) {
  const { tracks } = replay;
  const blob = await make();
  if (!blob) return report("The video was not saved.");
  const stem = tracks.map(({ take }) => take.name.replace(/\.\w{1,4}$/, "")).join(" and ");
  const name = `${stem} (${remark}).${blob.type.split("/")[1]}`;
  download(blob, name);
  if (blob.type.startsWith("video") && !replay.looping) unsaved.delete(replay.lead.entry);
  report(`${name} is ready in your browser's downloads.`, "good");
}

async function saveVideo() {
  if (saving) return saving.abort();
  [saving, opening] = [new AbortController(), null];
  renderButtons();
  report("Making the video, which takes as long as playing it…");
  await save(() => video(replay, chosen("speeds"), saving.signal), SPEEDS[chosen("speeds")]).finally(() => {
    saving = null;
    renderButtons();
  });
}

/** While the microphone is on, a held take stands still beside its picture. */
function render(lead = current ?? held) {
  const takes = { held, current };
  $("held").hidden = !held;
  $("replay").hidden = Boolean(listening) || !lead;
  const shown = Object.entries(takes).filter(([, take]) => take).map(([side, take]) => ({ take, screen: screens[side] }));
  if (listening) replay.audio.pause();
  else replay.open(shown, lead);
  for (const [side, take] of Object.entries(takes)) {
    const textContent = take?.title ?? (listening ? "You, now" : "Your next take");
    const disabled = !take || Boolean(listening);
    const state = { textContent, disabled, ariaLabel: disabled ? null : `Hear ${textContent}`, ariaPressed: disabled ? null : take === lead };
    Object.assign($(side).querySelector("button"), state, { onclick: () => saving || hear(take) });
  }
  const phones = shown.map(({ take }) => `${take.name}: ${take.segments.map(({ symbol }) => symbol).join(" ") || "no speech"}`);
  $("timeline").ariaLabel = `Phones, spectrogram and gaps in the airway. ${phones.join(". ")}`;
  for (const [each, entry] of entries) each.ariaCurrent = entry === current?.entry || entry === held?.entry;
  renderMicrophone();
  renderButtons();
}

function renderButtons() {
  for (const id of ["sources", "library", "replay"]) $(id).disabled = Boolean(saving);
  $("save").disabled = $("replay").hidden;
  $("still").disabled = $("replay").hidden || Boolean(saving);
  $("hold").disabled = !held && !current;
  label("hold", held ? "Let go of the held take" : "Hold this take");
  label("save", saving ? "Cancel" : "Video");
}

function renderMicrophone() {
  const { recorded, seconds, problem } = listening ?? {};
  for (const [id, share] of [["median", 0.5], ["p95", 0.95]]) $(id).textContent = listening?.latency(share)?.toFixed(0) ?? "–";
  $("level").value = listening?.takeLevel() ?? -70;
  label("listen", listening ? "Stop" : "Speak");
  label("record", recorded ? `Finish (${Math.floor(seconds)} of ${run.maxSeconds} s)` : "Record");
  document.body.classList.toggle("recording", Boolean(recorded));
  if (problem) report(problem, "warn");
  else if (listening) report(recorded ? "● Recording. Say your word, then press Finish." : "Listening. No sound leaves this computer.", "good");
}

replay.ontime = () => {
  const { time, lead, audio } = replay;
  Object.assign($("position"), { max: lead.seconds, value: time });
  $("time").textContent = `${time.toFixed(2)} s`;
  if (audio.paused) $("position").ariaValueText = `${time.toFixed(2)} seconds: ${inWords(lead, time)}`;
};
replay.audio.onplay = replay.audio.onpause = () => label("play", replay.audio.paused ? "Play" : "Pause");

$("listen").onclick = () => (listening ? stopAndReplay() : listen());
$("record").onclick = async () => {
  if (listening?.recorded) return stopAndReplay();
  if (!listening) await listen();
  if (listening) listening.recorded = [];
};
$("play").onclick = () => $("replay").hidden || (replay.audio.paused ? replay.play() : replay.audio.pause());
$("position").oninput = () => replay.scrub($("position").valueAsNumber);
$("closer").onclick = () => replay.zoom(0.5);
$("wider").onclick = () => replay.zoom(2);
$("save").onclick = saveVideo;
$("still").onclick = () => save(() => still(replay), `${replay.time.toFixed(2)} s`);
onFile(openFile);
onToggle("hold", hold);
onToggle("loop", (looping) => (replay.looping = looping));
onToggle("names", (named) => Object.values(screens).forEach((screen) => (screen.named = named)));
onChoice("views", (view) => Object.values(screens).forEach((screen) => (screen.view = view)));
onChoice("speeds", (slow) => (replay.audio.playbackRate = replay.audio.defaultPlaybackRate = 1 / slow));
addEventListener("beforeunload", (event) => (unsaved.size || listening?.recorded) && event.preventDefault());
setInterval(() => listening && renderMicrophone(), READOUT_MS);

document.title = $("title").textContent = run.title;
$("views").hidden = $("turning").hidden = !run.rig;
$("words").hidden = !run.examples.length;
$("examples").append(...run.examples.map((name) => entryButton({ name, load: () => engine.example(name) })));
$("look-ahead").textContent = `For up to ${Math.round(1000 * run.lookAhead)} ms of that, the model listens ahead.`;
$("limits").textContent = `Record, open or drop up to ${run.maxSeconds} s of sound. Takes last until you close the page.`;
$("credit").textContent = engine.credit;
Object.assign($("caption"), { textContent: run.caption, className: run.doubtful ? "warn" : "" });
await orGiveUp(engine.ready);
render();
report(READY);
