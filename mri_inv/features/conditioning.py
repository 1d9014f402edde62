"""Bringing any recording to a run's sample rate, bandwidth and level."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
import scipy.signal

from mri_inv.core.recording import Sound

SPEECH_RMS = 0.05
"""The level that active speech is brought to."""

FILTER_REACH = 0.002
"""Seconds of sound on either side that `band_limit` reads for one sample."""

BLOCK_SECONDS = 0.04
"""The stretch over which `block_powers` averages."""

_TRANSITION_HZ = 1100
_ACTIVE_MARGIN_DB = 16
_CLICK_BLOCKS = 5
_SPEECH_OVER_FLOOR_DB = 9
_QUIETEST_SPEECH = 2e-4
_QUIETEST_STEADY_SOUND = 0.02
_EMPTY_BAND_DB = 55
_KEPT_BY_RESAMPLERS = 0.9


@dataclass(frozen=True)
class Conditioning:
    """The sample rate and the bandwidth, in Hz, of the audio that a model has heard."""

    sample_rate: int
    bandwidth: float


def condition(sound: Sound, conditioning: Conditioning) -> Sound:
    """`sound` at the run's rate and bandwidth, with its active speech at `SPEECH_RMS`."""
    limited = band_limit(sound, conditioning)
    samples = limited.samples
    samples *= SPEECH_RMS / speech_level(block_powers(limited))
    return limited


def band_limit(sound: Sound, conditioning: Conditioning) -> Sound:
    """Resample and low-pass with one short zero-phase filter, which a stream can share."""
    ratio = Fraction(conditioning.sample_rate, sound.sample_rate)
    highest = (min(conditioning.sample_rate, sound.sample_rate) - _TRANSITION_HZ) / 2
    taps = _low_pass(min(conditioning.bandwidth, highest), sound.sample_rate * ratio.numerator)
    if ratio == 1:
        samples = np.convolve(sound.samples, taps)[len(taps) // 2 :][: len(sound.samples)]
    else:
        samples = scipy.signal.resample_poly(sound.samples, *ratio.as_integer_ratio(), window=taps)
    return Sound(samples.astype(np.float32, copy=False), conditioning.sample_rate)


def block_powers(sound: Sound) -> np.ndarray:
    """The power, without DC, of each whole block of `BLOCK_SECONDS`."""
    size = round(BLOCK_SECONDS * sound.sample_rate)
    blocks = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    mean_square = np.einsum("ij,ij->i", blocks, blocks) / size
    return np.maximum(mean_square - blocks.mean(1) ** 2, 0).astype(np.float64)


def speech_level(powers: np.ndarray) -> float:
    """The RMS of active speech, from `block_powers`. Pauses of any length do not lower it.

    It has a floor, which caps the gain. The floor is much higher for a sound that never rises
    above its own background, so that an empty room is not amplified into speech.
    """
    if not powers.any():
        return _QUIETEST_STEADY_SOUND
    power = np.sort(powers)[-_CLICK_BLOCKS:][0] or powers.max()
    for _ in range(8):
        power = powers[powers > power / 10 ** (_ACTIVE_MARGIN_DB / 10)].mean()
    steady = power < np.percentile(powers, 5) * 10 ** (_SPEECH_OVER_FLOOR_DB / 10)
    return max(float(np.sqrt(power)), _QUIETEST_STEADY_SOUND if steady else _QUIETEST_SPEECH)


def bandwidth(sound: Sound) -> float:
    """The frequency above which `sound` is empty, as denoised scanner audio often is.

    The top of its range never counts, because a copy at another sample rate would lack it.
    """
    highest = _KEPT_BY_RESAMPLERS * sound.sample_rate / 2
    size = round(sound.sample_rate / 100)
    blocks = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    if not blocks.any():
        return highest
    window = scipy.signal.get_window("blackmanharris", size).astype(np.float32)
    power = (np.abs(np.fft.rfft(blocks * window)) ** 2).mean(0)
    hertz = np.fft.rfftfreq(size, 1 / sound.sample_rate)
    speech = power[hertz > 250].max()
    return min(float(hertz[power >= speech / 10 ** (_EMPTY_BAND_DB / 10)].max()), highest)


@lru_cache(maxsize=4)
def _low_pass(cutoff: float, sample_rate: int) -> np.ndarray:
    length = 2 * int(FILTER_REACH * sample_rate) + 1
    taps = scipy.signal.firwin(length, cutoff, window=("kaiser", 7.0), fs=sample_rate)
    return taps.astype(np.float32)
