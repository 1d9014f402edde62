"""Bringing a few words into step, and finding the moment at which each differs from the rest."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.signal import correlate

from mri_inv.features.phones import CLASSES, PHONES, RATE, SILENCE, VOWELS
from mri_inv.features.timing import members

_TRAITS = (
    *(phones for name, phones in CLASSES.items() if name != "silence"),
    " ".join(VOWELS),
    *("f v th dh s z sh zh", "f v", "th dh", "l", "b d g jh v dh z zh"),
    CLASSES["nasal"],
)
"""What tells phones apart in a picture. Nasality is there twice, since it is all that tells."""
_LEEWAY_ROWS = 6
_PAUSE = PHONES.index(SILENCE)


def speech_span(phones: np.ndarray) -> tuple[float, float] | None:
    """When the speech in `(N, 40)` probabilities starts and ends; None if there is none."""
    rows = np.flatnonzero(gaussian_filter1d(phones[:, _PAUSE], 1.5) < 0.5)
    return (rows[0] / RATE, rows[-1] / RATE) if len(rows) else None


def delays(words: Sequence[np.ndarray]) -> list[float]:
    """Seconds by which each word comes later than the first, by where they are most alike."""
    first, *_ = traits = [gaussian_filter1d(_traits(each), 1.5, axis=0) for each in words]
    alike = (sum(map(correlate, each.T, first.T, strict=True)) for each in traits)
    return [(int(np.argmax(each)) - len(first) + 1) / RATE for each in alike]


def telling_moments(words: Sequence[np.ndarray]) -> list[float]:
    """The time in each word at which it is least like any moment of the others near the same."""
    traits, later = [_traits(each) for each in words], np.rint(np.multiply(delays(words), RATE))
    moments = []
    for index, own in enumerate(traits):
        distances = [
            _distance(own, other, int(later[at] - later[index]))
            for at, other in enumerate(traits)
            if at != index
        ]
        unlike = (np.mean(distances, 0) + np.min(distances, 0) + 1e-3) * (
            1 - words[index][:, _PAUSE]
        )
        # A slip of one row should not win over a phone that lasts.
        moments.append(int(gaussian_filter1d(minimum_filter1d(unlike, 2), 1.5).argmax()) / RATE)
    return moments


def traits_of(phones: torch.Tensor) -> torch.Tensor:
    """`(N, K)`: rows that are alike in these look alike. In a pause, all are 0."""
    return phones @ members(*_TRAITS).to(phones)


def _traits(phones: np.ndarray) -> np.ndarray:
    return traits_of(torch.tensor(phones)).numpy()


def _distance(own: np.ndarray, other: np.ndarray, later: int) -> np.ndarray:
    """From each row to the nearest of `other`'s, within the leeway."""
    rows = np.arange(len(own))[:, None] + later + np.arange(-_LEEWAY_ROWS, _LEEWAY_ROWS + 1)
    return np.abs(own[:, None] - other[rows.clip(0, len(other) - 1)]).sum(2).min(1)
