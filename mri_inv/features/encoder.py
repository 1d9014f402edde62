"""Hidden states of frozen speech encoders, as features."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import torch

from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.hardware import front_end_device
from mri_inv.features.hub import Encoder, load_encoder, locate
from mri_inv.features.mel import FRAME_RATE, HOP, SAMPLE_RATE, LogMel

_PIECE_ROWS = 300
_OVERLAP_ROWS = 25
_ANCHOR_ROWS = 15
_DITHER_RMS = SPEECH_RMS / 300


@dataclass(frozen=True)
class SpeechEncoder:
    """Every 20 ms, the states of some layers of one or more encoders, and then the mel spectra."""

    sources: tuple[str, ...] = ("openai/whisper-small", "facebook/wav2vec2-base-960h")
    """Names on the Hugging Face hub, or folders."""
    revisions: tuple[str, ...] = ()
    """For each, the hub's commit or a digest of the folder. `pinned` fills them in."""
    layers: tuple[int, ...] = (2, 3, 4)
    """0 is the input of the first transformer layer. Layers above the highest are never run."""
    variants: int = 4

    def __post_init__(self) -> None:
        if not self.layers or min(self.layers) < 0:
            raise SettingsError(f"layers is {self.layers}; give one or more, from 0 up")
        if not self.sources or len(self.revisions) not in (0, len(self.sources)):
            raise SettingsError("give one or more sources, and a revision for each or for none")
        if self.variants < 0:
            raise SettingsError(f"variants is {self.variants}; choose 0 or more")

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE

    @property
    def frame_rate(self) -> int:
        return FRAME_RATE

    @property
    def reach(self) -> None:
        return None

    def pinned(self) -> Self:
        """These settings with the revisions that `sources` have now, so a run keeps them."""
        sources = (str(Path(s).absolute()) if Path(s).is_dir() else s for s in self.sources)
        revisions = (locate(*each)[1] for each in self._versions())
        return replace(self, sources=tuple(sources), revisions=tuple(revisions))

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """`(N, sources * layers + 1, width)` float16 values, with narrow layers padded by zeros."""
        depth, device = max(self.layers), front_end_device.get()
        encoders = [load_encoder(*each, depth, device) for each in self._versions()]
        spectra, count = LogMel().features(sound, times), len(self.layers)
        rows, bands = spectra.values.shape
        width = max(bands, *(each.width for each in encoders))
        values = np.zeros((rows, len(encoders) * count + 1, width), np.float16)
        for index, encoder in enumerate(encoders):
            own = values[:, index * count : (index + 1) * count, : encoder.width]
            self._encode(encoder, sound.samples, own)
        values[:, -1, :bands] = spectra.values
        return Features(values, spectra.times)

    def _versions(self) -> list[tuple[str, str]]:
        return list(zip(self.sources, self.revisions or [""] * len(self.sources), strict=True))

    @torch.inference_mode()
    def _encode(self, encoder: Encoder, samples: np.ndarray, into: np.ndarray) -> None:
        """Fill `into` piece by piece. Attention spans a piece, so neighbours are cross-faded."""
        edges = np.linspace(0, len(into), -(-len(into) // _PIECE_ROWS) + 1, dtype=int).tolist()
        fade = np.linspace(0, 1, 2 * _OVERLAP_ROWS, dtype=np.float32)[:, None, None]
        for start, stop in pairwise(edges):
            first, last = start - _OVERLAP_ROWS, min(stop + _OVERLAP_ROWS, len(into))
            states = encoder.states(torch.from_numpy(_piece(samples, first, stop + _OVERLAP_ROWS)))
            kept = torch.stack([states[layer][0, : last - first] for layer in self.layers], 1)
            rows = torch.layer_norm(kept.float(), (encoder.width,)).numpy(force=True)
            if start:
                rows[: len(fade)] += (1 - fade) * (into[first:][: len(fade)] - rows[: len(fade)])
            into[max(first, 0) : last] = rows[max(-first, 0) :]


def _piece(samples: np.ndarray, first: int, stop: int) -> np.ndarray:
    """The sound of rows `first` to `stop`, made safe for encoders that scale their own input.

    A fixed burst at speech level follows it, so that silence is not amplified to full scale, and
    faint noise lies under it, so that digital silence looks like a quiet room.
    """
    # RandomState's stream is frozen, so a saved run gets the same noise from every NumPy.
    noise = np.random.RandomState(0).standard_normal((stop - first + _ANCHOR_ROWS) * HOP)
    burst = np.convolve(noise[: _ANCHOR_ROWS * HOP], 0.9 ** np.arange(40), "same")
    piece = (noise * _DITHER_RMS).astype(np.float32)
    piece[-len(burst) :] = burst * SPEECH_RMS / burst.std()
    inside = samples[max(first, 0) * HOP : stop * HOP]
    if len(inside):
        piece[max(-first, 0) * HOP :][: len(inside)] += inside - inside.mean()
    return piece
