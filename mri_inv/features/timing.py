"""From the probabilities of phones to when, and how firmly, each gesture is made.

All tracks are `(N, K)`, with the listener's 50 rows a second.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch

from mri_inv.features.phones import PHONES, SILENCE

Stages = tuple[str, str, str, float]
"""A phone, the plain phones that it starts and ends as, and how far through it the change comes."""


@dataclass(frozen=True)
class Timing:
    """How heard phones become movement. If `causal`, no row depends on a later one."""

    causal: bool = False
    stages: tuple[Stages, ...] = (
        *(("ey", "ey", "iy", 0.7), ("ow", "ow", "uw", 0.7), ("ay", "aa", "ih", 0.62)),
        *(("aw", "ae", "ow", 0.55), ("oy", "ao", "ih", 0.58)),
        *(("p", "p", "hh", 0.52), ("t", "t", "hh", 0.52), ("k", "k", "hh", 0.52)),
        *(("ch", "ch", "sh", 0.5), ("jh", "jh", "zh", 0.55)),
    )
    longest_rows: int = 16
    """How far to each side the ends of such a phone are looked for."""
    usual_rows: int = 8
    """Its length, while its end has not been heard."""
    presence: float = 3.0
    """A phone goes on for as long as its probability is over 1 in so many."""
    change: float = 0.25
    """The share of the phone that its change takes."""
    closing: str = "p b t d k g ch jh"
    closing_rows: int = 4
    """After a pause, these phones close in silence, so many rows before they are heard."""
    decisiveness: float = 2.0
    """The power that the probabilities of rival gestures are raised to."""
    doubt: tuple[float, float] = (0.15, 0.55)
    """A gesture is not begun below the first probability, and is whole from the second."""
    approach: tuple[float, ...] = (0.7, 0.3, 0.08)
    """How much of a gesture is there, 1, 2 and more rows from it."""
    causal_smoothing: float = 0.7
    """Smoothing over the past alone delays, so it is shortened by this factor."""

    def staged(self, phones: torch.Tensor) -> torch.Tensor:
        """The probabilities with glides, releases and silent closures as phones of their own."""
        names, firsts, lasts, turns = zip(*self.stages, strict=True)
        whole, first, last = (members(*each).to(phones) for each in (names, firsts, lasts))
        phones = self._closed_in_silence(phones)
        own = phones @ whole
        going_on = (self.presence * own).clamp(max=1)
        past, future = (
            _products(
                near(going_on, range(step, step * (self.longest_rows + 1), step), edge=0)
            ).sum(1)
            for step in (-1, 1)
        )
        length = self.usual_rows if self.causal else past + future + 1
        late = ((((past + 0.5) / length - own.new_tensor(turns)) / self.change) + 0.5).clamp(0, 1)
        return phones * (1 - whole.sum(1)) + (own * (1 - late)) @ first.T + (own * late) @ last.T

    def decided(self, rivals: torch.Tensor) -> torch.Tensor:
        """From 0 to 1 for each of some gestures that rule each other out, or are all absent."""
        every = torch.cat([rivals, 1 - rivals.sum(1, keepdim=True)], 1).clamp(min=1e-6)
        shares = torch.softmax(self.decisiveness * every.log(), 1)[:, :-1]
        return ((shares - self.doubt[0]) / (self.doubt[1] - self.doubt[0])).clamp(0, 1)

    def approached(self, efforts: torch.Tensor) -> torch.Tensor:
        """Each gesture with its way there and back."""
        lags = self._lags(len(self.approach))
        shape = efforts.new_tensor([(1, *self.approach)[abs(lag)] for lag in lags])
        return (near(efforts, lags) * shape[:, None]).amax(1)

    def smoothed(self, tracks: torch.Tensor, *rows: float) -> torch.Tensor:
        """Under a Gaussian with a deviation of so many `rows`, for all columns or for each."""
        lags = self._lags(round(3 * max(rows)))
        widths = tracks.new_tensor(rows) * (self.causal_smoothing if self.causal else 1)
        weights = torch.softmax(-0.5 * (tracks.new_tensor(list(lags))[:, None] / widths) ** 2, 0)
        return (weights * near(tracks, lags)).sum(1)

    def _lags(self, rows: int) -> range:
        return range(-rows, 1 if self.causal else rows + 1)

    def _closed_in_silence(self, phones: torch.Tensor) -> torch.Tensor:
        if self.causal:
            return phones
        stops, silence = members(self.closing, SILENCE).to(phones).T
        coming = near(phones * stops, range(1, self.closing_rows + 1)).amax(1)
        coming = coming / coming.sum(1, keepdim=True).clamp(min=1)
        pause = (phones @ silence)[:, None]
        return phones * (1 - silence * coming.sum(1, keepdim=True)).relu() + pause * coming


@cache
def members(*classes: str) -> torch.Tensor:
    """`(phones, classes)`: 1 where a class, such as `p b m`, names a phone."""
    return torch.tensor([[float(phone in each.split()) for each in classes] for phone in PHONES])


def near(tracks: torch.Tensor, lags: Sequence[int], edge: int = 1) -> torch.Tensor:
    """`(N, lags, K)`: the rows so far from each. Beyond the ends lies the end row times `edge`."""
    count, device = tracks.shape[0], tracks.device
    rows = torch.arange(count, device=device)[:, None] + torch.tensor(list(lags), device=device)
    inside = rows.clamp(0, count - 1)
    return tracks[inside] * torch.where(inside == rows, 1, edge)[..., None]


def _products(factors: torch.Tensor) -> torch.Tensor:
    """`cumprod(1)`, which ONNX lacks."""
    return factors.log().cumsum(1).exp()
