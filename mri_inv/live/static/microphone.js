// The microphone as blocks of samples, each with the moment at which it ended.

const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const CLOCK_MS = 1000;
const FAULTS = {
  NotAllowedError:
    "The microphone was refused. Allow it for this page (the icon beside the address) and in the system's privacy settings, or open a file.",
  NotFoundError: "No microphone was found. Plug one in, or open a file.",
  NotReadableError: "The microphone cannot be opened. Close other programs that use it, or open a file.",
};
const INSECURE =
  "Browsers give no microphone to an address that starts with http. Save this page and open the file, or open a sound file here.";

/** Gives `{sampleRate, close}`, and calls its `onblock(samples, end)` and `onlost()`. */
export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error(INSECURE);
  const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW }).catch((error) => {
    throw new Error(FAULTS[error.name] ?? `The microphone failed (${error.message}). Open a file instead.`);
  });
  const [track] = stream.getAudioTracks();
  const context = new AudioContext();
  const microphone = {
    sampleRate: context.sampleRate,
    close() {
      microphone.onblock = null;
      track.stop();
      context.close();
    },
  };
  await context.audioWorklet.addModule(import.meta.resolve("./capture.js")).catch((error) => {
    microphone.close();
    throw new Error("The microphone could not be started. Try again, or open a file.", { cause: error });
  });
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", options);
  const clock = captureClock(context.sampleRate);
  capture.port.onmessage = ({ data }) => microphone.onblock?.(data, clock(data.length));
  track.onended = () => microphone.onlost?.();
  context.createMediaStreamSource(stream).connect(capture);
  return microphone;
}

/**
 * From the length of each new block to its end on the page's clock, in ms.
 *
 * Blocks come in bursts, and late when the page is busy. So their times are counted in samples
 * from the promptest recent block, which also follows the drift between the two clocks.
 */
function captureClock(sampleRate) {
  let [elapsed, renewal, origin, nextOrigin] = [0, 0, Infinity, Infinity];
  return (length) => {
    elapsed += (1000 * length) / sampleRate;
    if (elapsed > renewal) [origin, nextOrigin, renewal] = [nextOrigin, Infinity, elapsed + CLOCK_MS];
    nextOrigin = Math.min(nextOrigin, performance.now() - elapsed);
    return Math.min(origin, nextOrigin) + elapsed;
  };
}

/** Blocks of samples as a WAV file of one float32 channel. */
export function wavFile(blocks, sampleRate, name = "") {
  const size = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const words = (...values) => Uint32Array.from(values);
  const format = [words(16), Uint16Array.of(3, 1), words(sampleRate, 4 * sampleRate), Uint16Array.of(4, 32)];
  return new File(["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size), ...blocks], name, { type: "audio/wav" });
}
