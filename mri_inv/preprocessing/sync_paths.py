"""Following the lag of the sound through a file: its jumps, and its drift from a wrong rate.

Movement predicted from the sound gives evidence for every lag in every fifth of a second. The
best path through that evidence is a straight line unless a jump or a slope earns its cost.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.clock_map import ClockMap, Jump
from mri_inv.preprocessing.sync_guesses import (
    OPENING_ROWS,
    SLOPES,
    length_ratio,
    likely_stretches,
    opening,
)
from mri_inv.preprocessing.sync_lags import (
    LAGS,
    MAX_LAG,
    ROWS_PER_EVENT,
    context,
    teach,
)
from mri_inv.preprocessing.sync_signals import RATE, SyncSignals

_BLOCK = RATE // 5
_FOLDS = 4
_FOLD_BLOCKS = 10
_GROWTH = 4
_FINE_ROWS = np.arange(-20, 21) / 2
"""By how many rows the end of a line is moved, to make its slope exact."""

# Evidence and costs are natural logarithms of odds. Speech gives about five a second.
_JUMP_COST = 16.0
_BREAK_COST = 8.0
_STRETCH_COST = 12.0
_DOUBT = 0.3
"""The share of the predicted movement that must show for a lag to gain. True odds take a half,
which would drive the path into silence wherever the prediction is poor."""
_LEAST_CHANGE_SECONDS = 0.06
"""The lead of articulation over sound varies nearly this much with what is being said."""


@dataclass(frozen=True)
class LagPath:
    clock: ClockMap
    """Its `shift` is the lag at the start, with the natural lead in it."""
    odds: float
    """The log odds that sound and movement belong together on it, less its costs."""


def follow(files: Sequence[SyncSignals], taught: Mapping[int, ClockMap]) -> list[LagPath]:
    """Each file's best path, by predictions that the files in `taught` give on those clocks."""
    weights = [
        teach([(files[i], taught[i], np.flatnonzero(_folds(files[i]) != fold)) for i in taught])
        for fold in range(_FOLDS)
    ]
    bases = likely_stretches(files)
    gains = [
        _stretch_gains(opening(file), {*bases, *likely_stretches([file])}, weights)
        for file in files
    ]
    usual = _shared_stretch(files, gains)
    return [
        _path(file, _own_stretch(file, own, usual, weights), weights)
        for file, own in zip(files, gains, strict=True)
    ]


def _folds(file: SyncSignals) -> np.ndarray:
    """Each row's fold. They take turns every two seconds."""
    return np.arange(len(file.movement)) // (_BLOCK * _FOLD_BLOCKS) % _FOLDS


def _evidence(
    file: SyncSignals, stretch: float, weights: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """`(blocks, lags)` evidence about the line of this stretch, and what a true lag should give.

    Each block is predicted by the weights that have not learnt from it.
    """
    count = -(-len(file.movement) // _BLOCK)
    movement = np.pad(file.movement, ((0, count * _BLOCK - len(file.movement)), (0, 0)))
    heard = context(file.sound, np.arange(-MAX_LAG, len(movement) + MAX_LAG) * stretch)
    found, expected = np.zeros((2, count, len(LAGS)), np.float32)
    for fold, weight in enumerate(weights):
        predicted = heard @ weight
        windows = sliding_window_view(predicted, _BLOCK, axis=0)
        powers = sliding_window_view(np.square(predicted).sum(1), _BLOCK).sum(1)
        for block in np.flatnonzero(_folds(file)[::_BLOCK] == fold):
            moved, near = (slice(block * _BLOCK, block * _BLOCK + n) for n in (_BLOCK, len(LAGS)))
            found[block] = np.einsum("lkt,tk->l", windows[near], movement[moved])
            expected[block] = powers[near] * movement[moved].any()
    return (found - _DOUBT * expected) / ROWS_PER_EVENT, expected / ROWS_PER_EVENT


def _jump_costs(file: SyncSignals) -> np.ndarray:
    """The cost of a jump just before each block: lower where frames were lost."""
    costs = np.full(-(-len(file.movement) // _BLOCK), _JUMP_COST, np.float32)
    blocks = np.rint(file.breaks * RATE / _BLOCK).astype(int)
    # Where frames are lost all the time, a loss points to no place.
    if len(blocks) < len(costs) / 20:
        costs[blocks[blocks < len(costs)]] = _BREAK_COST
    return costs


def _best_scores(evidence: np.ndarray, slopes: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The score of the best path with each of `slopes`, by Viterbi's recursion."""
    margin = int(np.abs(slopes).max() * len(evidence) * _BLOCK) + 1
    scores = np.zeros((len(slopes), len(LAGS)), np.float32)
    for block, row in enumerate(np.pad(evidence, ((0, 0), (margin, margin)))):
        starts = margin + np.rint(slopes * (block + 0.5) * _BLOCK).astype(int)
        np.maximum(scores, scores.max(1, keepdims=True) - costs[block], out=scores)
        scores += sliding_window_view(row, len(LAGS))[starts]
    return scores.max(1)


def _best_lags(evidence: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The index of each block's lag on the best level path."""
    scores = np.zeros(len(LAGS), np.float32)
    jumped, sources = np.zeros(evidence.shape, bool), np.zeros(len(evidence), int)
    for block, row in enumerate(evidence):
        sources[block] = scores.argmax()
        after_jump = scores[sources[block]] - costs[block]
        jumped[block] = scores < after_jump
        scores = np.maximum(scores, after_jump) + row
    lags, lag = np.zeros(len(evidence), int), int(scores.argmax())
    for block in reversed(range(len(evidence))):
        lags[block] = lag
        lag = sources[block] if jumped[block, lag] else lag
    return lags


def _stretch_gains(
    file: SyncSignals, bases: Iterable[float], weights: Sequence[np.ndarray]
) -> dict[float, float]:
    """For many stretches, how much more evidence there is than for none."""
    scores: dict[float, float] = {}
    for base in sorted(bases, key=lambda base: abs(base - 1)):
        best = _best_scores(_evidence(file, base, weights)[0], SLOPES, _jump_costs(file))
        scores = dict(zip((base * (1 + SLOPES)).tolist(), best.tolist(), strict=True)) | scores
    return {stretch: score - scores[1.0] for stretch, score in scores.items()}


def _shared_stretch(files: Sequence[SyncSignals], gains: Sequence[Mapping[float, float]]) -> float:
    """The stretch that the files prefer to none, if together they earn its cost.

    That which makes most of them as long as their sound is likely, and so costs little.
    """
    stretches = sorted(set.intersection(*map(set, gains)))
    totals = {stretch: sum(each[stretch] for each in gains) for stretch in stretches}
    ratio = length_ratio(files)
    even = min(stretches, key=lambda stretch: abs(stretch - ratio))
    seconds = np.median([len(file.movement) for file in files]) / RATE
    best = max(stretches, key=totals.__getitem__)
    for stretch, cost in ((best, 2 * _STRETCH_COST), (even, _STRETCH_COST / 4)):
        most = np.mean([each[stretch] > 0 for each in gains]) > 0.6
        if most and totals[stretch] > cost and abs(stretch - 1) * seconds > _LEAST_CHANGE_SECONDS:
            return stretch
    return 1.0


def _own_stretch(
    file: SyncSignals, gains: Mapping[float, float], usual: float, weights: Sequence[np.ndarray]
) -> float:
    """The opening's stretch, made exact on ever longer parts of the file."""
    best, rows = max(gains, key=gains.__getitem__), len(file.movement)
    stretch = best if gains[best] > gains[usual] + _STRETCH_COST else usual
    span = OPENING_ROWS // _GROWTH
    while span < rows and (stretch != 1 or rows > OPENING_ROWS):
        span = min(_GROWTH * span, rows)
        part, slopes = replace(file, movement=file.movement[:span]), _FINE_ROWS / span
        # Over minutes, a flight of small jumps would otherwise do as well as the right slope.
        costs = _jump_costs(part) * max(span / OPENING_ROWS, 1)
        scores = _best_scores(_evidence(part, stretch, weights)[0], slopes, costs)
        if stretch != 1 or scores.max() > scores[slopes == 0] + _STRETCH_COST:
            # Lags are whole rows, which makes the scores ragged.
            stretch *= 1 + float(slopes[gaussian_filter1d(scores, 2).argmax()])
    slight = abs(stretch - 1) * rows / RATE < _LEAST_CHANGE_SECONDS
    return usual if slight else stretch


def _path(file: SyncSignals, stretch: float, weights: Sequence[np.ndarray]) -> LagPath:
    costs = _jump_costs(file)
    found, expected = _evidence(file, stretch, weights)
    lags = _best_lags(found, costs)
    starts = _piece_starts(lags)
    shifts = [stretch * _crest(found[a:b].sum(0)) for a, b in pairwise([*starts, len(lags)])]
    jumps = tuple(
        Jump(_jump_time(file, start), after - before)
        for start, (before, after) in zip(starts[1:], pairwise(shifts), strict=True)
    )
    along = np.arange(len(lags)), lags
    odds = (
        found[along].sum()
        - (0.5 - _DOUBT) * expected[along].sum()
        - costs[1:][np.diff(lags) != 0].sum()
    )
    return LagPath(ClockMap(shifts[0], stretch, jumps), float(odds))


def _piece_starts(lags: np.ndarray) -> list[int]:
    starts = [0]
    for block in np.flatnonzero(np.diff(lags)).tolist():
        if abs(lags[block + 1] - lags[starts[-1]]) >= _LEAST_CHANGE_SECONDS * RATE:
            starts.append(block + 1)
    return starts


def _crest(scores: np.ndarray) -> float:
    """The lag of the highest score in seconds, between rows by a parabola."""
    top = int(scores[1:-1].argmax()) + 1
    before, at, after = scores[top - 1 : top + 2].tolist()
    beyond = (after - before) / max(4 * at - 2 * (before + after), 1e-9)
    return float(LAGS[top] + np.clip(beyond, -0.5, 0.5) / RATE)


def _jump_time(file: SyncSignals, block: int) -> float:
    """The block's start or, where frames were lost about then, the end of that loss."""
    seconds = block * _BLOCK / RATE
    near = file.breaks[np.abs(file.breaks - seconds) <= _BLOCK / RATE]
    return float(near[0] - 1e-3) if len(near) else seconds
