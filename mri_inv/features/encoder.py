"""Hidden states of frozen speech encoders, as features."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.core.time import sample_times
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.front_end import Holding
from mri_inv.features.hardware import front_end_device
from mri_inv.features.hub import Encoder, load_encoder, locate
from mri_inv.features.listener import Listener, Weights
from mri_inv.features.mel import LogMel
from mri_inv.features.revoicing import VoiceChange


@dataclass(frozen=True)
class SpeechEncoder:
    """Every 20 ms, the states of some layers of one or more encoders, and then the partner's."""

    sources: tuple[str, ...] = ("openai/whisper-base", "facebook/wav2vec2-base-960h")
    """Names on the Hugging Face hub, or folders."""
    revisions: tuple[str, ...] = ()
    """For each, the hub's commit or a digest of the folder. `pinned` fills them in."""
    layers: tuple[int, ...] = (4,)
    """0 is the input of the first transformer layer. Layers above the highest are never run."""
    variants: int = 3
    piece_rows: int = 300
    """The most rows that an encoder hears at once, besides `overlap_rows` on each side."""
    overlap_rows: int = 25
    speech_rms: float = SPEECH_RMS
    burst_rows: int = 15
    """Noise at the level of speech after each piece, so that no encoder amplifies silence."""
    burst_decay: float = 0.9
    burst_taps: int = 40
    """That noise is made duller by a filter of so many taps, each `burst_decay` of the last."""
    dither: float = 1 / 300
    """Noise this much below speech, so that digital silence looks like a quiet room."""
    partner: Listener | LogMel = Listener(variants=0)
    """Its layers follow those of the encoders. Spectra count as one layer."""

    def __post_init__(self) -> None:
        require_positive(self, "piece_rows", "overlap_rows", "speech_rms")
        require_positive(self, "burst_rows", "burst_decay", "burst_taps")
        require_positive(self, "variants", "dither", or_zero=True)
        if not self.layers or min(self.layers) < 0:
            raise SettingsError(f"layers is {self.layers}; give one or more, from 0 up")
        if not self.sources or len(self.revisions) not in (0, len(self.sources)):
            raise SettingsError("give one or more sources, and a revision for each or for none")
        if (self.sample_rate, self.frame_rate) != (16_000, 50):
            raise SettingsError("speech encoders need sample_rate 16000 and frame_rate 50")

    @property
    def sample_rate(self) -> int:
        return self.partner.sample_rate

    @property
    def frame_rate(self) -> int:
        return self.partner.frame_rate

    @property
    def reach(self) -> None:
        return None

    @property
    def most_altered_seconds(self) -> float:
        """More took several times as long, and helped neither the speaker's voice nor another."""
        return 300

    @property
    def listener(self) -> Listener | None:
        return self.partner if isinstance(self.partner, Listener) else None

    def pinned(self) -> Self:
        sources = (str(Path(s).absolute()) if Path(s).is_dir() else s for s in self.sources)
        revisions = (locate(*each)[1] for each in self._versions())
        partner = self.partner.pinned() if isinstance(self.partner, Holding) else self.partner
        return replace(self, sources=tuple(sources), revisions=tuple(revisions), partner=partner)

    def weights(self) -> Weights:
        """The partner's. The encoders are too large to hold, and are known by their revisions."""
        return self.partner.weights() if isinstance(self.partner, Holding) else {}

    def holding(self, weights: Weights) -> Self:
        partner = self.partner
        return (
            replace(self, partner=partner.holding(weights))
            if isinstance(partner, Holding)
            else self
        )

    def module(self, device: str) -> EncoderStates:
        encoders = [load_encoder(*each, max(self.layers), device) for each in self._versions()]
        return EncoderStates(self, encoders, device).to(device)

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        return self.revoiced(sound, None)

    @torch.inference_mode()
    def revoiced(self, sound: Sound, voice: VoiceChange | None) -> Features:
        """Only the partner hears the other voice."""
        device = front_end_device.get()
        samples = torch.tensor(sound.samples, dtype=torch.float32, device=device)
        values = self.module(device)(samples, voice)
        return Features(values.numpy(force=True), sample_times(len(values), self.frame_rate))

    def _versions(self) -> list[tuple[str, str]]:
        return list(zip(self.sources, self.revisions or [""] * len(self.sources), strict=True))


class EncoderStates(nn.Module):
    """From `(samples,)` to `(N, layers of all, width)` in float16, padded with zeros."""

    def __init__(
        self, settings: SpeechEncoder, encoders: list[Encoder], device: str = "cpu"
    ) -> None:
        super().__init__()
        self.settings, self.widths = settings, [each.width for each in encoders]
        self.encoders, self.partner = nn.ModuleList(encoders), settings.partner.module(device)

    def forward(self, samples: torch.Tensor, voice: VoiceChange | None = None) -> torch.Tensor:
        partner, count = self.partner(samples, voice), len(self.settings.layers)
        partner = partner.view(len(partner), -1, partner.shape[-1])
        rows, layers, columns = partner.shape
        shape = (rows, len(self.widths) * count + layers, max(columns, *self.widths))
        values = samples.new_zeros(shape, dtype=torch.float16)
        for index, (encoder, width) in enumerate(zip(self.encoders, self.widths, strict=True)):
            self._encode(encoder, samples, values[:, index * count : (index + 1) * count, :width])
        values[:, -layers:, :columns] = partner
        return values

    def _encode(self, encoder: nn.Module, samples: torch.Tensor, into: torch.Tensor) -> None:
        """Fill `into` piece by piece. Attention spans a piece, so neighbours are cross-faded."""
        settings, overlap = self.settings, self.settings.overlap_rows
        edges = np.linspace(0, len(into), -(-len(into) // settings.piece_rows) + 1, dtype=int)
        fade = torch.linspace(0, 1, 2 * overlap, device=into.device)[:, None, None]
        for start, stop in pairwise(edges.tolist()):
            first, last = start - overlap, min(stop + overlap, len(into))
            states = encoder(self._piece(samples, first, stop + overlap), settings.speech_rms)
            kept = torch.stack([states[layer][0, : last - first] for layer in settings.layers], 1)
            rows = torch.layer_norm(kept.float(), kept.shape[2:])
            if start:
                rows[: len(fade)] += (1 - fade) * (into[first:][: len(fade)] - rows[: len(fade)])
            into[max(first, 0) : last] = rows[max(-first, 0) :]

    def _piece(self, samples: torch.Tensor, first: int, stop: int) -> torch.Tensor:
        """The sound of rows `first` to `stop`, with the dither under it and the burst after it."""
        settings, hop = self.settings, self.settings.sample_rate // self.settings.frame_rate
        # RandomState's stream is frozen, so a saved run gets the same noise from every NumPy.
        noise = np.random.RandomState(0).standard_normal((stop - first + settings.burst_rows) * hop)
        taps = settings.burst_decay ** np.arange(settings.burst_taps)
        burst = np.convolve(noise[: settings.burst_rows * hop], taps, "same")
        noise *= settings.dither
        noise[-len(burst) :] = burst / burst.std()
        piece = samples.new_tensor(noise * settings.speech_rms)
        if len(inside := samples[max(first, 0) * hop : stop * hop]):
            piece[max(-first, 0) * hop :][: len(inside)] += inside - inside.mean()
        return piece
