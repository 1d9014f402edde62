"""Bringing any recording to a run's sample rate, bandwidth and level."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
import scipy.signal
import torch

from mri_inv.core.recording import Sound
from mri_inv.features.interpolation import at_rows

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
    common = math.lcm(conditioning.sample_rate, sound.sample_rate)
    taps = low_pass(conditioning, sound.sample_rate, common)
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
    return powers_of(sound_blocks(sound, levelling.block_seconds)).double().numpy()


def sound_blocks(sound: Sound, seconds: float) -> torch.Tensor:
    samples = torch.from_numpy(np.require(sound.samples, np.float32, ["C", "W"]))
    return blocks_of(samples, round(seconds * sound.sample_rate))


def blocks_of(samples: torch.Tensor, size: int) -> torch.Tensor:
    count = samples.shape[0] // size
    return samples[: count * size].view(count, size)


def powers_of(blocks: torch.Tensor) -> torch.Tensor:
    mean_square = torch.linalg.vector_norm(blocks, dim=1).square() / blocks.shape[1]
    return (mean_square - blocks.mean(1).square()).relu()


def speech_level(powers: np.ndarray, levelling: Levelling = Levelling()) -> float:
    """The RMS of active speech, from `block_powers`. Pauses of any length do not lower it.

    It has a floor, which caps the gain. The floor is much higher for a steady sound, so that an
    empty room is not amplified into speech.
    """
    return float(level_of(torch.tensor(powers if len(powers) else [0.0]), levelling))


def level_of(powers: torch.Tensor, levelling: Levelling) -> torch.Tensor:
    """`speech_level` of at least one block, as a `(1,)` tensor."""
    ranked, last = powers.sort().values, torch.ones_like(powers).sum(0, keepdim=True) - 1
    ranks = last - levelling.click_blocks + 1, last, last * levelling.background_percentile / 100
    power, loudest, background = at_rows(ranked[:, None], torch.cat(ranks))
    power = torch.where(power > 0, power, loudest)
    for _ in range(levelling.rounds):
        active = (powers >= power / 10 ** (levelling.active_db / 10)).to(powers.dtype)
        power = (active * powers).sum(0, keepdim=True) / active.sum()
    steady, level = power <= background * 10 ** (levelling.steady_db / 10), power.sqrt()
    floors = levelling.quietest_steady_sound, levelling.quietest_speech
    return torch.where(steady, level.clamp(min=floors[0]), level.clamp(min=floors[1]))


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
def low_pass(conditioning: Conditioning, source_rate: int, rate: int) -> np.ndarray:
    """The filter for a sound of `source_rate`, as taps at `rate`."""
    lower = min(conditioning.sample_rate, source_rate)
    highest = max((lower - conditioning.transition_hz) / 2, lower / 4)
    length = 2 * int(conditioning.filter_reach * rate) + 1
    window = ("kaiser", conditioning.kaiser_beta)
    taps = scipy.signal.firwin(length, min(conditioning.bandwidth, highest), window=window, fs=rate)
    return taps.astype(np.float32)
