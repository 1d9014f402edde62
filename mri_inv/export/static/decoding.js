// A sound file as one channel of samples, by the browser's own decoders.

const USUAL_RATE = 48_000;
const SHORTEST_SECONDS = 0.1;
const CANCELLED = 0.6; // of the loudest channel's power: the others are empty, or in antiphase

/** Gives `{samples, rate}`. */
export async function decode(file, maxSeconds) {
  const checkLength = (seconds) => {
    if (seconds > maxSeconds + 0.001) throw new Error(`${file.name}: ${seconds.toFixed(1)} s is over this page's limit of ${maxSeconds} s. Cut it shorter.`);
  };
  checkLength((await statedSeconds(file)) - 0.1);
  const bytes = await file.arrayBuffer();
  const sound = await new OfflineAudioContext(1, 1, rateOf(bytes)).decodeAudioData(bytes).catch(() => {
    throw new Error(`${file.name}: this browser finds no sound in it. Choose a WAV, MP3, M4A, Ogg or FLAC file.`);
  });
  checkLength(sound.duration);
  if (sound.duration < SHORTEST_SECONDS) throw new Error(`${file.name}: it is too short to hold a word. Record for longer.`);
  const channels = Array.from({ length: sound.numberOfChannels }, (_, i) => sound.getChannelData(i));
  const mean = channels[0].map((_, at) => channels.reduce((sum, each) => sum + each[at], 0) / channels.length);
  const power = (samples) => samples.reduce((sum, each) => sum + each * each, 0);
  if (!Number.isFinite(power(mean))) throw new Error(`${file.name}: its sound is damaged. Record or export it again.`);
  const loudest = channels.reduce((a, b) => (power(b) > power(a) ? b : a));
  return { samples: power(mean) < CANCELLED * power(loudest) ? loudest : mean, rate: sound.sampleRate };
}

/** Known without decoding, so that an hour is refused at once; 0 if the file does not say. */
function statedSeconds(file) {
  const audio = Object.assign(new Audio(), { preload: "metadata", src: URL.createObjectURL(file) });
  return new Promise((resolve) => {
    audio.onloadedmetadata = audio.onerror = () => resolve(Number.isFinite(audio.duration) ? audio.duration : 0);
    setTimeout(resolve, 2000, 0);
  }).finally(() => URL.revokeObjectURL(audio.src));
}

/** A browser resamples whatever it decodes. A WAV's or FLAC's own rate spares it that. */
function rateOf(bytes) {
  const [head, view] = [new TextDecoder("latin1").decode(bytes.slice(0, 4096)), new DataView(bytes)];
  const format = head.slice(8, 12) === "WAVE" ? head.indexOf("fmt ") : -1;
  const wav = format > 0 && format + 16 <= head.length && view.getUint32(format + 12, true);
  const rate = wav || (head.startsWith("fLaC") && head.length > 22 && view.getUint32(18) >>> 12);
  return rate >= 8000 && rate <= 96_000 ? rate : USUAL_RATE;
}
