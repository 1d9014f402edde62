"""Where coils lie and how far they move, in any unit and whatever dropouts they hold."""

from collections.abc import Iterable

import numpy as np

Coils = dict[str, np.ndarray]
"""By coil, its `(N, axes)` positions."""

LIPS = ("UL", "LL")
FRONT = (*LIPS, "JAW")
TONGUE = ("T1", "T2", "T3")

_APART = 2.5
_QUANTILES = np.array([0.16, 0.5, 0.84])


def centre(positions: np.ndarray) -> np.ndarray:
    """The median of each axis; NaN for one that is never seen."""
    return np.array([_quantiles(column)[1] for column in positions.T])


def spread(positions: np.ndarray) -> np.ndarray:
    """Each axis's standard deviation, taken from its quantiles."""
    return np.array([np.ptp(_quantiles(column)) / 2 for column in positions.T])


def offset(coils: Coils, these: Iterable[str], those: Iterable[str]) -> np.ndarray | None:
    """From the middle of `those` coils to that of `these`, if they clearly lie apart.

    None if either are absent, or if the coils were centred or standardised one by one.
    """
    groups = [[coils[c] for c in names if is_placed(coils, c)] for names in (these, those)]
    if not all(groups):
        return None
    places = [np.mean([centre(each) for each in group], 0) for group in groups]
    difference = np.mean(groups[0], 0) - np.mean(groups[1], 0)
    own = np.linalg.norm([spread(each) for group in groups for each in group], axis=1).max()
    # Neighbours move together, so they are told apart more finely than each one moves.
    scatter = np.fmin(np.linalg.norm(spread(difference)), own)
    apart = places[0] - places[1]
    return apart if np.linalg.norm(apart) > _APART * scatter else None


def is_placed(coils: Coils, coil: str) -> bool:
    return coil in coils and bool(np.isfinite(centre(coils[coil])).all())


def faces_backward(coils: Coils) -> bool:
    """Whether x falls from the tongue to the lips."""
    lead = offset(coils, FRONT, (*TONGUE, "V"))
    return lead is not None and bool(lead[0] < -0.25 * np.linalg.norm(lead))


def mirrored(coils: Coils, axis: int) -> Coils:
    signs = np.array([-1, 1] if axis == 0 else [1, -1], np.float32)
    return {coil: each * signs for coil, each in coils.items()}


def midsagittal_axes(coils: Coils, usual_up: int) -> tuple[int, int]:
    """Of three axes, the one that runs along the mouth and the upright one."""
    moves = np.nansum([spread(each) for each in coils.values()], 0)
    up, other = usual_up, 3 - usual_up
    if (gape := offset(coils, ["UL"], ["LL"])) is not None:
        up = int(np.argmax(np.abs(gape) * [0.5, 1, 1]))  # the first axis is seldom upright
    elif moves[other] > 1.5 * moves[up]:
        up = other
    first, second = (axis for axis in range(3) if axis != up)
    along = offset(coils, FRONT, TONGUE)
    along = offset(coils, ["T1"], TONGUE[1:]) if along is None else along
    lengths = moves if along is None else np.abs(along)
    return second if lengths[second] > 2 * lengths[first] else first, up


def _quantiles(column: np.ndarray) -> np.ndarray:
    """The median and a deviation either side. A held value counts once, and so cannot rule them."""
    seen = column[np.isfinite(column)]
    if not len(seen):
        return np.full(3, np.nan)
    ranked = np.sort(np.append(seen[1:][seen[1:] != seen[:-1]], seen[0]))
    return ranked[(len(ranked) * _QUANTILES).astype(int)].astype(np.float64)
