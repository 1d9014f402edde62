"""How a speaker's training audio sounds, to tell when new audio is unlike it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import SPEECH_RMS, Levelling, block_powers

_MOST_BLOCKS = 2000
_LEAST_SPREAD_DB = 1.0


@dataclass(frozen=True)
class VoiceBands:
    """The frequency bands in which a voice is measured."""

    count: int = 16
    hertz: tuple[float, float] = (150.0, 6000.0)
    block_seconds: float = 0.04
    speech_power: float = SPEECH_RMS**2 / 10
    """Quieter blocks are left out."""
    floor: float = 1e-5 * SPEECH_RMS**2
    """Added to each band's power."""


class Voice(NamedTuple):
    """A Gaussian over the band levels of speech, and the distance that 19 in 20 blocks keep to."""

    mean: np.ndarray
    precision: np.ndarray
    usual: np.ndarray

    def strangeness(self, sound: Sound, bands: VoiceBands = VoiceBands()) -> float | None:
        """Above 1 if most speech in a conditioned sound is unusual; None if it has no speech."""
        levels = speech_levels(sound, bands)
        return float(np.median(self.distances(levels)) / self.usual[0]) if len(levels) else None

    def distances(self, levels: np.ndarray) -> np.ndarray:
        centred = levels - self.mean
        return np.sqrt(np.einsum("ij,ij->i", centred @ self.precision, centred))


def fit_voice(levels: Iterable[np.ndarray]) -> Voice:
    """From the `speech_levels` of the training recordings."""
    count = VoiceBands().count
    stacked = np.concatenate([np.zeros((2, count)), *levels])
    stacked = stacked[2:] if len(stacked) > 3 else stacked
    precision = np.linalg.inv(np.cov(stacked.T) + _LEAST_SPREAD_DB**2 * np.eye(count))
    voice = Voice(stacked.mean(0), precision, np.ones(1))
    return voice._replace(usual=np.maximum(np.percentile(voice.distances(stacked), [95]), 1))


def speech_levels(sound: Sound, bands: VoiceBands = VoiceBands()) -> np.ndarray:
    """`(blocks, bands)` in dB: a sample of the loud blocks of a conditioned sound."""
    size = round(bands.block_seconds * sound.sample_rate)
    powers = block_powers(sound, Levelling(block_seconds=bands.block_seconds))
    loud = np.flatnonzero(powers > bands.speech_power)
    loud = loud[:: len(loud) // _MOST_BLOCKS + 1]
    blocks = sound.samples[loud[:, None] * size + np.arange(size)]
    power = np.abs(np.fft.rfft(blocks * np.hanning(size))) ** 2 / size
    hertz = np.arange(power.shape[1]) / bands.block_seconds
    edges = np.searchsorted(hertz, np.geomspace(*bands.hertz, bands.count + 1))
    sums = np.add.reduceat(power, edges.clip(max=power.shape[1] - 1), axis=1)[:, :-1]
    return 10 * np.log10(sums + bands.floor)
