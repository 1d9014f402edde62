// What the page shows, as a still or a video that says whose head it is and how fast it runs.

import { drawNames, fitted } from "./regions.js";
import { Timeline } from "./timeline.js";

const [WIDTH, TITLE_HEIGHT, PICTURE_HEIGHT, TIMELINE_HEIGHT, FOOTER_HEIGHT] = [960, 36, 420, 240, 48];
const HEIGHT = TITLE_HEIGHT + PICTURE_HEIGHT + TIMELINE_HEIGHT + FOOTER_HEIGHT;
const FPS = 50;
const FORMATS = ["video/mp4;codecs=avc1,mp4a.40.2", "video/mp4;codecs=avc1,opus", "video/mp4", "video/webm"];
export const SPEEDS = { 1: "full speed", 2: "half speed", 4: "quarter speed" };

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function still(replay) {
  const { canvas, draw } = sheet(replay, `At ${replay.time.toFixed(2)} s`, 2);
  draw();
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** Plays the take, or its loop, once. It gives the video, or null if `signal` stops it. */
export async function video(replay, slow, signal) {
  const mimeType = FORMATS.find((each) => window.MediaRecorder?.isTypeSupported(each));
  if (!mimeType) throw new Error("This browser cannot make a video. Save a picture, or use Chrome, Edge or Firefox.");
  const [start, end] = replay.looping ? replay.span : [0, replay.lead.seconds];
  const { canvas, draw } = sheet(replay, `Played at ${SPEEDS[slow]}`, 1);
  const [audio, context] = [new Audio(replay.audio.src), new AudioContext()];
  const [source, sink] = [context.createMediaElementSource(audio), context.createMediaStreamDestination()];
  source.connect(sink);
  source.connect(context.destination);
  Object.assign(audio, { playbackRate: 1 / slow, currentTime: start });
  replay.audio.pause();
  replay.show(start);
  const stream = new MediaStream([...canvas.captureStream(FPS).getTracks(), ...sink.stream.getTracks()]);
  const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: 4e6 });
  let timer;
  try {
    const recorded = new Promise((resolve, reject) => {
      recorder.ondataavailable = ({ data }) => resolve(data);
      recorder.onerror = () => reject(new Error("The browser could not make the video. Try again, or save a picture."));
    });
    recorder.start();
    // Unlike animation frames, a timer goes on in a hidden tab that plays sound.
    timer = setInterval(() => {
      replay.show(Math.min(audio.currentTime, end));
      draw();
      if (audio.ended || audio.currentTime >= end || signal.aborted) recorder.stop();
    }, 1000 / FPS);
    await Promise.race([new Promise((resolve) => (recorder.onstart = resolve)), recorded]);
    if (!signal.aborted) await audio.play();
    const blob = await recorded;
    return signal.aborted ? null : new Blob([blob], { type: mimeType.split(";")[0] });
  } finally {
    clearInterval(timer);
    audio.pause();
    replay.audio.currentTime = replay.time;
    for (const track of stream.getTracks()) track.stop();
    context.close();
  }
}

function sheet(replay, remark, density) {
  const canvas = document.createElement("canvas");
  const context = fitted(canvas, WIDTH, HEIGHT, density);
  const timeline = new Timeline();
  let plotted;

  function write(text, x, y, size, room) {
    Object.assign(context, { fillStyle: "#e6ebf2", textAlign: "center", textBaseline: "middle", font: `${size}px system-ui, sans-serif` });
    context.fillText(text, x, y, room - 16);
  }

  function draw() {
    const { tracks, lead, span, time } = replay, column = WIDTH / tracks.length;
    if (plotted !== span) timeline.plot(tracks, (plotted = span), WIDTH, TIMELINE_HEIGHT, density);
    context.fillStyle = "#0d1015";
    context.fillRect(0, 0, WIDTH, HEIGHT);
    tracks.forEach(({ take, screen }, index) => {
      const width = Math.min((PICTURE_HEIGHT - 8) * screen.aspect, column - 8), height = width / screen.aspect;
      write(take.title + (take === lead ? "" : ", timed to match"), column * (index + 0.5), TITLE_HEIGHT / 2, 18, column);
      context.save();
      context.translate(column * (index + 0.5) - width / 2, TITLE_HEIGHT);
      context.drawImage(screen.canvas, 0, 0, width, height);
      drawNames(context, width, height, screen.names);
      context.restore();
    });
    timeline.draw(context, time, TITLE_HEIGHT + PICTURE_HEIGHT);
    write(`${remark}. The phones are model-labelled.`, WIDTH / 2, HEIGHT - 34, 14, WIDTH);
    write(lead.run.caption, WIDTH / 2, HEIGHT - 14, 14, WIDTH);
  }

  return { canvas, draw };
}
