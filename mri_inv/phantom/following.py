"""The phantom's postures for the phones that the listener hears, blended by their probabilities.

It is `gestures` without chance, for phones that are in doubt, and in the clear speech of a teacher.
"""

from collections.abc import Sequence
from functools import cache

import torch

from mri_inv.features import phones as heard
from mri_inv.features.interpolation import at_rows
from mri_inv.features.timing import Timing, members
from mri_inv.phantom.gestures import ARTICULATORS, FREE_WEIGHT, velum_demand
from mri_inv.phantom.phones import NEUTRAL, PHONES, REST, Phone
from mri_inv.phantom.tract import Gesture, Posture

REACH_ROWS = 32
"""The most rows, on either side, that a posture depends on."""

_SECONDS = {name: seconds for name, (seconds, _) in ARTICULATORS.items()}
_SECONDS |= {"velum": 0.03, "glottis": 0.012, "lateral": 0.015}
"""Of smoothing, for each articulator that follows a weighted mean."""
_ORGANS = ("lips", "tip", "body")
_PAUSE = Phone("vowel", 0, 0, (REST,), voiced=False)
_PAUSE_WEIGHT = 0.1
_SURE_PAUSE = 0.65, 0.9
_CLEAR_GAP = 0.65
"""Fricatives are drawn wider than life, so that a picture tells them from stops."""
_CLEAR_ROUNDING = 1.5


def follow(phones: torch.Tensor, rows: torch.Tensor, timing: Timing) -> Posture[torch.Tensor]:
    """The postures at fractional `rows` of `(N, 40)` probabilities."""
    staged = timing.staged(_without_doubt_in_pauses(phones))

    def means(shares: torch.Tensor, demands: torch.Tensor, *seconds: float) -> torch.Tensor:
        """`(K, T)`: of the `(2, phones, K)` targets nearby, by their weights."""
        targets, weights = demands
        pull, total = (
            timing.smoothed(shares @ each, *(heard.RATE * each for each in seconds))
            for each in (weights * targets, weights)
        )
        return at_rows(pull / (total + 1e-12), rows).T

    slow = dict(zip(_SECONDS, means(staged, _aims(), *_SECONDS.values()), strict=True))
    slow |= {"rounding": _CLEAR_ROUNDING * slow["rounding"], "velum": slow["velum"].clip(0, 1)}
    efforts = timing.approached(timing.decided(staged @ _constrictions()[1, :, : len(_ORGANS)]))
    # Of one organ's constrictions, the likeliest and nearest has its way.
    gaps, places = means(timing.approached(staged) ** 6, _constrictions(), 0.01).chunk(2)
    lips, tip, body = map(Gesture, at_rows(efforts, rows).T, gaps, places, strict=True)
    return Posture(**slow, lips=lips, tip=tip, body=body)


def recite(phones: Sequence[str], rows: int) -> Posture[torch.Tensor]:
    """The postures of these phones in turn, each of so many `rows`."""
    certain = torch.eye(len(heard.PHONES))[[heard.PHONES.index(each) for each in phones]]
    return follow(
        certain.repeat_interleave(rows, 0), torch.arange(float(rows * len(phones))), Timing()
    )


def _without_doubt_in_pauses(phones: torch.Tensor) -> torch.Tensor:
    """Rest is held so weakly that the least doubt about a pause would disturb it."""
    pause = members(heard.SILENCE)
    least, most = _SURE_PAUSE
    sure = ((phones @ pause - least) / (most - least)).clamp(0, 1)
    return torch.lerp(phones, pause.T, sure)


@cache
def _aims() -> torch.Tensor:
    """`(2, phones, K)`: each phone's target for each of `_SECONDS`, and how strongly it is held."""

    def demands(name: str) -> list[tuple[float, float]]:
        phone = PHONES.get(name, _PAUSE)
        aim, weight = phone.aims[0], _PAUSE_WEIGHT if phone is _PAUSE else 1
        shape = [(aim[k], weight) if k in aim else (NEUTRAL[k], FREE_WEIGHT) for k in ARTICULATORS]
        return [*shape, velum_demand(name), (not phone.voiced, 1), (name == "l", 1)]

    return torch.tensor([demands(name) for name in heard.PHONES]).permute(2, 0, 1)


@cache
def _constrictions() -> torch.Tensor:
    """`(2, phones, 6)`: the gap of each organ and then its place, and whether a phone uses it."""
    demands = torch.zeros(2, len(heard.PHONES), 2, len(_ORGANS))
    for index, name in enumerate(heard.PHONES):
        if made := PHONES.get(name, _PAUSE).constriction:
            gap = max(made.gap, _CLEAR_GAP) if made.gap > 0 else made.gap
            demands[:, index, :, _ORGANS.index(made.organ)] = torch.tensor(
                [(gap, made.place), (1, 1)]
            )
    return demands.flatten(2)
