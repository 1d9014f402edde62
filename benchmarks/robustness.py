"""What a model keeps of its explained variance when the test audio is not like the training's."""

from dataclasses import replace
from functools import partial

import numpy as np
import parselmouth
import scipy.signal

from benchmarks.real import pooled
from mri_inv import Sound
from mri_inv.features.conditioning import condition
from mri_inv.preprocessing.repair import sound_of

_WORD_SECONDS = 0.5
_FORMANT_RATIO, _PITCH_RATIO = 1.17, 1.6


def quieter(samples, rate):
    return samples / 10


def tilted(samples, rate):
    hertz = np.fft.rfftfreq(len(samples), 1 / rate)
    return np.fft.irfft(np.fft.rfft(samples) * hertz / 1000, len(samples))


def noisy(samples, rate):
    return samples + np.random.default_rng(0).normal(0, samples.std() / 10, len(samples))


def echoing(samples, rate):
    """A tail of 0.4 s with a quarter of the direct sound's energy."""
    length = round(0.4 * rate)
    tail = np.random.default_rng(0).normal(size=length) * np.geomspace(1, 1e-3, length)
    response = np.append(1, tail / np.linalg.norm(tail) / 2)
    return scipy.signal.oaconvolve(samples, response)[: len(samples)]


def revoiced(samples, rate, power):
    """By Praat: from a man towards a woman with a `power` of 1, and the other way with -1."""
    sound = parselmouth.Sound(samples.astype(float), rate)
    pitch = parselmouth.praat.call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably(0)")
    ratios = _FORMANT_RATIO**power, pitch * _PITCH_RATIO**power
    (changed,) = parselmouth.praat.call(sound, "Change gender", 75, 600, *ratios, 1, 1).values
    return np.resize(changed, len(samples))


CHANGES = {
    "Higher": partial(revoiced, power=1),
    "Lower": partial(revoiced, power=-1),
    "-20 dB": quieter,
    "Tilt": tilted,
    "Noise": noisy,
    "Room": echoing,
}
HEADER = [*CHANGES, "Lone 0.5 s", "Silence"]


def cells(folds, fitted):
    """A row's cells, in the order of `HEADER`."""
    sounds = {
        checked.info.name: sound_of(checked.recording) for checked in folds[0].repaired.with_sound
    }

    def kept(predict):
        again = [
            replace(each, trials=[replace(t, predicted=predict(each.run, t)) for t in each.trials])
            for each in fitted
        ]
        return f"{pooled(again).overall['explained'] / pooled(fitted).overall['explained']:.0%}"

    def in_words(run, trial):
        sound, size = sounds[trial.recording], round(_WORD_SECONDS * run.target.fps)
        words = np.split(trial.times, range(size, len(trial.times), size))
        return np.concatenate([_heard(run, sound, times, 0.5 / run.target.fps) for times in words])

    row = []
    for change in CHANGES.values():
        changed = {
            name: Sound(np.float32(change(each.samples, each.sample_rate)), each.sample_rate)
            for name, each in sounds.items()
        }
        row.append(kept(lambda run, t, s=changed: _heard(run, s[t.recording], t.times, 2)))
    return [*row, kept(in_words), _silence(fitted, sounds)]


def _heard(run, sound, times, margin):
    """The frames at `times`, from no more of `sound` than `margin` seconds around them."""
    start, rate = max(times[0] - margin, 0), sound.sample_rate
    part = Sound(sound.samples[round(start * rate) : round((times[-1] + margin) * rate)], rate)
    heard = condition(part, run.manifest.conditioning)
    return np.concatenate([each.frames for each in run.predictor.pieces(heard, times - start)])


def _silence(fitted, sounds):
    """RMS from the prediction for silence to the mean of the quietest tenth of the test frames,
    and in brackets from the training mean to that posture.
    """
    distances = []
    for each in fitted:
        loudness = []
        for trial in each.trials:
            sound = sounds[trial.recording]
            near = (trial.times[:, None] + np.arange(-0.1, 0.1, 1e-4)) * sound.sample_rate
            loudness.append(sound.samples.take(near.astype(int), mode="clip").std(1))
        loudness = np.concatenate(loudness)
        actual = np.concatenate([trial.actual for trial in each.trials])
        rest = actual[loudness <= np.percentile(loudness, 10)].mean(0)
        still = each.run.predict(Sound(np.zeros(32_000, np.float32), 16_000)).frames.mean(0)
        guesses = still.ravel(), each.run.profile.arrays["mean"]
        distances.append([np.square(guess - rest).mean() ** 0.5 for guess in guesses])
    return "{:.1f} ({:.1f})".format(*np.mean(distances, 0))
