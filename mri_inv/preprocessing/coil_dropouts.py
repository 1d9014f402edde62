"""Samples at which a coil was lost, though the file gives a number."""

from itertools import pairwise

import numpy as np

from mri_inv.corpus.coil_places import Coils, centre, spread

_REACH_MM = 45.0
"""No coil goes this far from its middle. A real tongue's goes 24 mm."""

_TOP_SPEED = 800.0  # mm/s
_JITTER_MM = 2.5
_BRIEF_SECONDS = 0.05
_LONGEST_EXCURSION_SECONDS = 2.0


def lost_samples(coils: Coils, fps: float) -> dict[str, dict[str, np.ndarray]]:
    """For each coil in mm and each cause, the `(N,)` samples that cannot be true."""
    steps = np.abs(np.diff(np.hstack(list(coils.values())), axis=0))
    rounding = float(np.quantile(steps[steps > 0], 0.01)) if (steps > 0).any() else 0.0
    lost = {}
    for coil, positions in coils.items():
        others = [each for name, each in coils.items() if name != coil]
        reach = max(_REACH_MM, 10 * np.linalg.norm(spread(positions)))
        far = np.linalg.norm(np.nan_to_num(positions - centre(positions)), axis=1) > reach
        near = np.where(far[:, None], np.nan, positions)
        stuck = _stuck(near, others, rounding, fps)
        leaping = _leaping(np.where(stuck[:, None], np.nan, near), fps)
        lost[coil] = {"out of reach": far, "stuck": stuck, "leaping": leaping}
    return lost


def _coarseness(fps: float) -> float:
    """How much further than at 100 Hz an accelerating coil gets within one sample."""
    return max(100 / fps, 1) ** 2


def _stuck(
    positions: np.ndarray, others: list[np.ndarray], rounding: float, fps: float
) -> np.ndarray:
    """Held values. Rounded ones repeat at rest too, but rest begins and ends gently."""
    stuck = np.zeros(len(positions), bool)
    at_origin = (positions == 0).all(1)
    for column in positions.T:
        steps = np.diff(column)
        edges = np.r_[0, np.flatnonzero(steps != 0) + 1, len(column)]
        starts, stops = edges[:-1], edges[1:]
        sizes = np.nan_to_num(np.abs(np.r_[0, steps, 0]))
        jolt = np.maximum(sizes[starts], sizes[stops]) / _coarseness(fps)
        seconds = (stops - starts - 1) / fps
        held = (seconds >= 0.025) & (stops - starts > 3)
        bad = (held | at_origin[starts]) & (jolt > max(10 * rounding, 0.5))
        bad |= (seconds >= 0.25) & (jolt > max(5.5 * rounding, 0.05))
        for run in np.flatnonzero(~bad & (seconds >= max(0.3, 15 * rounding))):
            meanwhile = (spread(each[starts[run] : stops[run]]) for each in others)
            bad[run] = len(starts) > 1 and any((each > 1).any() for each in meanwhile)
        stuck |= np.repeat(bad, stops - starts)
    return stuck


def _leaping(positions: np.ndarray, fps: float) -> np.ndarray:
    """Spikes, and stretches that are entered or left faster than an articulator can move."""
    steps = np.diff(positions, axis=0)
    sizes = np.linalg.norm(steps, axis=1)
    if not np.isfinite(sizes).any():
        return np.zeros(len(positions), bool)
    jitter = max(_JITTER_MM, 10 * np.nanquantile(sizes, 0.2))
    # A spike goes out and straight back, further than a turn at this rate can.
    turn = np.where(np.sum(steps[:-1] * steps[1:], 1) < 0, np.minimum(sizes[:-1], sizes[1:]), 0)
    spikes = np.pad(turn > max(jitter, _JITTER_MM * _coarseness(fps)), 1)
    return spikes | _wrong_side(positions, np.pad(sizes > jitter + _TOP_SPEED / fps, 1), fps)


def _wrong_side(positions: np.ndarray, leaps: np.ndarray, fps: float) -> np.ndarray:
    """Of the stretches between leaps and gaps, those that stray from the longest one.

    `leaps[i]` says that the coil leaps to sample `i`.
    """
    bad = np.zeros(len(positions), bool)
    if not leaps.any():
        return bad
    seen = np.isfinite(positions).all(1)
    edges = np.flatnonzero(leaps | np.diff(np.pad(seen, 1)))
    stretches = [(start, stop) for start, stop in pairwise(edges) if seen[start]]
    longest = positions[slice(*max(stretches, key=np.ptp))]
    away = np.linalg.norm(positions - centre(longest), axis=1)
    reach = max(10.0, 3 * np.linalg.norm(spread(longest)))
    for start, stop in stretches:
        ends = [(start, start - 1)] * int(leaps[start]) + [(stop - 1, stop)] * int(leaps[stop])
        seconds = (stop - start) / fps
        strays = [away[inside] > away[outside] for inside, outside in ends]
        is_excursion = strays == [True, True] and seconds <= _LONGEST_EXCURSION_SECONDS
        is_far = np.median(away[start:stop]) > reach
        bad[start:stop] = bool(ends) and (seconds <= _BRIEF_SECONDS or is_excursion or is_far)
    return bad
