"""Bringing any recording to a run's sample rate, bandwidth and level."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
import scipy.signal

from mri_inv.core.recording import Sound

SPEECH_RMS = 0.05
"""The level that new runs bring active speech to."""

_EMPTY_BAND_DB = 55
_KEPT_BY_RESAMPLERS = 0.9


@dataclass(frozen=True)
class Levelling:
    """How the level of active speech is measured, and what it is brought to."""

    speech_rms: float = SPEECH_RMS
    block_seconds: float = 0.04
    """The stretch over which power is averaged."""
    click_blocks: int = 5
    """The loudest few blocks may be clicks, and do not set the level."""
    active_db: float = 16.0
    """Blocks this near the level count as speech."""
    rounds: int = 8
    """How often the level is taken anew from those blocks."""
    background_percentile: float = 5.0
    steady_db: float = 9.0
    """A sound that rises less than this above its background is steady, as an empty room is."""
    quietest_speech: float = 2e-4
    quietest_steady_sound: float = 0.02
    stream_seconds: float = 120.0
    """A stream's level is that of its last so many seconds."""


@dataclass(frozen=True)
class Conditioning:
    """The sample rate and the bandwidth, in Hz, and the level of the audio that a model hears."""

    sample_rate: int
    bandwidth: float
    filter_reach: float = 0.002
    """Seconds of sound on either side that the low-pass filter reads for one sample."""
    transition_hz: float = 1100.0
    kaiser_beta: float = 7.0
    levelling: Levelling = Levelling()


def condition(sound: Sound, conditioning: Conditioning) -> Sound:
    """`sound` at the run's rate and bandwidth, with its active speech at the run's level."""
    limited, levelling = band_limit(sound, conditioning), conditioning.levelling
    samples = limited.samples
    samples *= levelling.speech_rms / speech_level(block_powers(limited, levelling), levelling)
    return limited


def band_limit(sound: Sound, conditioning: Conditioning) -> Sound:
    """Resample and low-pass with one short zero-phase filter, which a stream can share."""
    ratio = Fraction(conditioning.sample_rate, sound.sample_rate)
    taps = _low_pass(conditioning, sound.sample_rate)
    if ratio.numerator == 1:
        samples = _decimated(sound.samples, taps, ratio.denominator)
    else:
        samples = scipy.signal.resample_poly(sound.samples, *ratio.as_integer_ratio(), window=taps)
    return Sound(samples.astype(np.float32, copy=False), conditioning.sample_rate)


def _decimated(samples: np.ndarray, taps: np.ndarray, factor: int) -> np.ndarray:
    """What `resample_poly` gives, faster: each phase has a short filter of its own."""
    result = np.zeros(-(-len(samples) // factor), np.float32)
    for phase in range(min(factor, len(samples))):
        skipped, first = divmod(len(taps) // 2 - phase, factor)
        part = np.convolve(samples[phase::factor], taps[first::factor])[skipped:]
        result += part[: len(result)]
    return result


def block_powers(sound: Sound, levelling: Levelling = Levelling()) -> np.ndarray:
    """The power, without DC, of each whole block."""
    size = round(levelling.block_seconds * sound.sample_rate)
    blocks = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    mean_square = np.einsum("ij,ij->i", blocks, blocks) / size
    return np.maximum(mean_square - blocks.mean(1) ** 2, 0).astype(np.float64)


def speech_level(powers: np.ndarray, levelling: Levelling = Levelling()) -> float:
    """The RMS of active speech, from `block_powers`. Pauses of any length do not lower it.

    It has a floor, which caps the gain. The floor is much higher for a steady sound, so that an
    empty room is not amplified into speech.
    """
    if not powers.any():
        return levelling.quietest_steady_sound
    power = np.sort(powers)[-levelling.click_blocks :][0] or powers.max()
    for _ in range(levelling.rounds):
        power = powers[powers > power / 10 ** (levelling.active_db / 10)].mean()
    background = np.percentile(powers, levelling.background_percentile)
    steady = power < background * 10 ** (levelling.steady_db / 10)
    floor = levelling.quietest_steady_sound if steady else levelling.quietest_speech
    return max(float(np.sqrt(power)), floor)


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
def _low_pass(conditioning: Conditioning, source_rate: int) -> np.ndarray:
    """At the least rate that is a multiple of both the source's and the run's."""
    rate = math.lcm(conditioning.sample_rate, source_rate)
    lower = min(conditioning.sample_rate, source_rate)
    highest = max((lower - conditioning.transition_hz) / 2, lower / 4)
    length = 2 * int(conditioning.filter_reach * rate) + 1
    window = ("kaiser", conditioning.kaiser_beta)
    taps = scipy.signal.firwin(length, min(conditioning.bandwidth, highest), window=window, fs=rate)
    return taps.astype(np.float32)
