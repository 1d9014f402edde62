"""How a speaker's training audio sounds, to tell when new audio is unlike it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import SPEECH_RMS, powers_of, sound_blocks
from mri_inv.features.interpolation import at_rows

FAR = 1.5
"""The strangeness above which users are told."""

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
        blocks = _loud_blocks(sound, bands)
        return float(self.strangeness_of(blocks, bands)) if len(blocks) else None

    def strangeness_of(self, blocks: torch.Tensor, bands: VoiceBands) -> torch.Tensor:
        """The `(1,)` median over the loud ones among `(N, samples)` blocks; 0 if none is."""
        loud = (powers_of(blocks) > bands.speech_power).float()
        ranked = (loud * self.distances(_levels(blocks, bands))).sort(descending=True).values
        middle = (loud.sum(0, keepdim=True) - 1) / 2
        return at_rows(ranked[:, None], middle)[0] / float(self.usual[0])

    def distances(self, levels: torch.Tensor) -> torch.Tensor:
        centred = levels - levels.new_tensor(self.mean)
        return (centred @ levels.new_tensor(self.precision) * centred).sum(1).relu().sqrt()


ANY_VOICE = Voice(np.zeros(VoiceBands.count), np.zeros((VoiceBands.count,) * 2), np.ones(1))
"""To this one, no speech is strange."""


def fit_voice(levels: Iterable[np.ndarray]) -> Voice:
    """From the `speech_levels` of the training recordings."""
    count = VoiceBands().count
    stacked = np.concatenate([np.zeros((2, count)), *levels])
    stacked = stacked[2:] if len(stacked) > 3 else stacked
    precision = np.linalg.inv(np.cov(stacked.T) + _LEAST_SPREAD_DB**2 * np.eye(count))
    voice = Voice(stacked.mean(0), precision, np.ones(1))
    distances = voice.distances(torch.from_numpy(stacked)).numpy()
    return voice._replace(usual=np.maximum(np.percentile(distances, [95]), 1))


def speech_levels(sound: Sound, bands: VoiceBands = VoiceBands()) -> np.ndarray:
    """`(blocks, bands)` in dB: a sample of the loud blocks of a conditioned sound."""
    blocks = _loud_blocks(sound, bands).double()
    return _levels(blocks, bands).numpy() if len(blocks) else np.zeros((0, bands.count))


def _loud_blocks(sound: Sound, bands: VoiceBands) -> torch.Tensor:
    blocks = sound_blocks(sound, bands.block_seconds)
    loud = (powers_of(blocks) > bands.speech_power).nonzero()[:, 0]
    return blocks[loud[:: len(loud) // _MOST_BLOCKS + 1]]


def _levels(blocks: torch.Tensor, bands: VoiceBands) -> torch.Tensor:
    size = blocks.shape[1]
    spectrum = torch.fft.rfft(blocks * blocks.new_tensor(np.hanning(size)))
    power = (spectrum.real.square() + spectrum.imag.square()) / size
    hertz = np.arange(size // 2 + 1) / bands.block_seconds
    edges = np.searchsorted(hertz, np.geomspace(*bands.hertz, bands.count + 1))
    members = np.add.reduceat(np.eye(len(hertz)), edges.clip(max=len(hertz) - 1), axis=1)[:, :-1]
    return 10 * (power @ power.new_tensor(members) + bands.floor).log10()
