"""The same speech as other microphones, rooms and backgrounds would give it."""

import numpy as np
import scipy.signal

from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import block_powers, speech_level

_KNOTS_HZ = np.geomspace(62.5, 8000, 8)
_FILTER_SECONDS = 0.016
_GATE_SECONDS = 0.032


def alter(sound: Sound, seed: int) -> Sound:
    """`sound` with a random background, room and microphone, and its length and timing kept."""
    rate, random = sound.sample_rate, np.random.default_rng(seed)
    if sound.seconds < _GATE_SECONDS:
        return sound
    samples = sound.samples - sound.samples.mean()
    if random.random() < 0.3:
        samples = _without_background(samples, rate)
    if random.random() < 0.3:
        samples = scipy.signal.oaconvolve(samples, _room(rate, random))[: len(samples)]
    samples = _coloured(samples, rate, random.uniform(-4, 7), random)
    if random.random() < 0.6:
        noise = random.standard_normal(len(samples), np.float32)
        noise = _coloured(noise, rate, random.uniform(-4, 2), random)
        level = speech_level(block_powers(Sound(samples, rate)))
        samples += noise * float(level / noise.std() / 10 ** (random.uniform(15, 35) / 20))
    return Sound(samples, rate)


def _without_background(samples: np.ndarray, rate: int) -> np.ndarray:
    """Gate out steady noise: a user's room is far quieter than a scanner."""
    size = round(_GATE_SECONDS * rate)
    spectrum = scipy.signal.stft(samples, nperseg=size)[2]
    power = np.abs(spectrum) ** 2
    background = 20 * np.percentile(power, 25, axis=1, keepdims=True).astype(np.float32)
    spectrum *= power / (power + background + 1e-20)
    return scipy.signal.istft(spectrum, nperseg=size)[1][: len(samples)]


def _room(rate: int, random: np.random.Generator) -> np.ndarray:
    """An impulse response: the direct sound, then a tail that dies away by 60 dB."""
    length = round(random.uniform(0.15, 0.6) * rate)
    response = random.standard_normal(length) * np.geomspace(1, 1e-3, length)
    response *= 10 ** (-random.uniform(3, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _coloured(
    samples: np.ndarray, rate: int, tilt: float, random: np.random.Generator
) -> np.ndarray:
    """Filter, without delay, by `tilt` dB per octave about 1 kHz and a random ripple."""
    decibels = tilt * np.log2(_KNOTS_HZ / 1000) + random.normal(0, 3, len(_KNOTS_HZ))
    hertz = np.linspace(0, rate / 2, 257)
    gains = 10 ** (np.interp(np.log1p(hertz), np.log1p(_KNOTS_HZ), decibels) / 20)
    taps = scipy.signal.firwin2(round(_FILTER_SECONDS * rate) | 1, hertz, gains, fs=rate)
    return scipy.signal.oaconvolve(samples, taps.astype(np.float32), "same")
