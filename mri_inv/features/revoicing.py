"""Power spectra as another voice would give them, for training."""

import math
from typing import NamedTuple

import torch
from torch.nn import functional

_FORMANTS, _PITCH, _UNEVENNESS = 0.2, 0.5, 0.03
"""The largest changes, and the spread among formants, as natural logarithms of ratios."""
_ENVELOPE_TERMS = 32


class VoiceChange(NamedTuple):
    """Logarithms of ratios: `(B, knots)` for the formants along frequency, `(B, 1)` for pitch."""

    formants: torch.Tensor
    pitch: torch.Tensor

    @classmethod
    def draw(cls, count: int, generator: torch.Generator | None = None) -> VoiceChange:
        """In half of them the pitch follows the formants, as it does from adult to child."""
        size, pitch, changed, apart = torch.rand(4, count, 1, generator=generator)
        formants = _FORMANTS * (2 * size - 1) * (changed < 0.85)
        uneven = formants + _UNEVENNESS * torch.randn(count, 4, generator=generator)
        return cls(uneven, torch.where(apart < 0.5, _PITCH * (2 * pitch - 1), formants))

    def apply(self, power: torch.Tensor) -> torch.Tensor:
        """Stretch the envelope and the harmonics of `(B, N, bins)` spectra, by separate ratios."""
        bins = power.shape[2]
        phases = torch.arange(_ENVELOPE_TERMS).outer(torch.arange(bins) + 0.5) * (math.pi / bins)
        cosines = functional.normalize(phases.cos()).to(power.device)
        level = torch.log(power + 1e-9)
        envelope = level @ cosines.T @ cosines
        formants = functional.interpolate(self.formants[:, None], bins, mode="linear")[:, 0]
        return (_stretched(envelope, formants) + _stretched(level - envelope, self.pitch)).exp()


def _stretched(values: torch.Tensor, log_ratio: torch.Tensor) -> torch.Tensor:
    """What would come from past the last bin is mirrored there."""
    last = values.shape[2] - 1
    source = (last - (last - torch.arange(last + 1) / log_ratio.exp()).abs()).to(values.device)
    below = source.long().clamp(max=last - 1)
    pair = (values.gather(2, (below + step)[:, None].expand_as(values)) for step in (0, 1))
    return torch.lerp(next(pair), next(pair), (source - below)[:, None])
