"""Rough clocks to start from, found by agreement alone, for when no file is in sync to teach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mri_inv.core.clock_map import ClockMap, Jump
from mri_inv.preprocessing.sync_lags import LAGS, agreement, block_covariances
from mri_inv.preprocessing.sync_signals import RATE, SyncSignals

OPENING_ROWS = 32 * RATE
SLOPES = np.arange(-50, 51) * 0.002
"""The errors of a frame rate that are tried, about each of the `likely_stretches`."""

_BLOCK = 2 * RATE // 5
_ENOUGH_ROWS = 64 * RATE
_MOST_STRETCH = 4.0
_BLOCKS_BETWEEN_JUMPS = 4
_LEAST_GAIN = 1.2
"""How much better than a level line a freer one must agree to be worth trying."""


def first_guesses(files: Sequence[SyncSignals]) -> list[dict[int, ClockMap]]:
    """Clocks by file: the best level line, then any clearly better with a slope or a jump."""
    ends = np.cumsum([min(len(file.movement), OPENING_ROWS) for file in files])
    chosen = [opening(file) for file in files[: int(np.sum(ends < _ENOUGH_ROWS)) + 1]]
    lines: dict[ClockMap, float] = {}
    for base in likely_stretches(files):
        lines |= _straight_lines(chosen, base)
    level = next(clock for clock in lines if clock.is_constant)
    best = max(lines, key=lines.__getitem__)
    clocks = [level, best] if lines[best] > _LEAST_GAIN * lines[level] else [level]
    guesses = [dict.fromkeys(range(len(chosen)), clock) for clock in clocks]
    if len(files) == 1:
        stretches = {1.0, best.stretch, round(length_ratio(files), 3)}
        broken = (_broken_line(chosen[0], each) for each in stretches if each < _MOST_STRETCH)
        guesses += [{0: clock} for clock, score in broken if score > _LEAST_GAIN * lines[level]]
    return guesses


def opening(file: SyncSignals) -> SyncSignals:
    """The start of a file, over which no slope carries the lag out of the range that is scanned."""
    return replace(file, movement=file.movement[:OPENING_ROWS])


def length_ratio(files: Sequence[SyncSignals]) -> float:
    """The usual one of sound to movement. The last frame's second half has no row."""
    return float(np.median([len(file.sound) / (len(file.movement) + 1) for file in files]))


def likely_stretches(files: Sequence[SyncSignals]) -> list[float]:
    """1, and what makes sound and movement equally long if no slope reaches that."""
    ratio = round(length_ratio(files), 2)
    far = abs(ratio - 1) > 0.8 * SLOPES[-1] and 1 / _MOST_STRETCH < ratio < _MOST_STRETCH
    return [1.0, ratio] if far else [1.0]


def _blocks(file: SyncSignals, stretch: float) -> np.ndarray:
    return np.array(list(block_covariances(file.retimed(ClockMap(stretch=stretch)), _BLOCK)))


def _straight_lines(files: Sequence[SyncSignals], base: float) -> dict[ClockMap, float]:
    """For each slope about `base`, the best line that all files share, and its agreement."""
    blocks = [
        ((number + 0.5) * _BLOCK, covariance, np.square(covariance).sum((1, 2)))
        for file in files
        for number, covariance in enumerate(_blocks(file, base))
    ]
    lines = {}
    for slope in SLOPES[::2].tolist():
        cross, energy = np.zeros_like(blocks[0][1]), np.zeros(len(LAGS))
        for row, covariance, own in blocks:
            cross += np.roll(covariance, -round(slope * row), 0)
            energy += np.roll(own, -round(slope * row))
        scores = agreement(cross, energy)
        lines[ClockMap(float(LAGS[scores.argmax()]), base * (1 + slope))] = float(scores.max())
    return lines


def _broken_line(file: SyncSignals, stretch: float) -> tuple[ClockMap, float]:
    """The best line with one jump: `agreement` for every pair of lags, before it and after."""
    blocks = _blocks(file, stretch)
    sums = blocks.reshape(len(blocks), len(LAGS), -1).cumsum(0)
    energies = np.square(blocks).sum((2, 3)).cumsum(0)
    best = ClockMap(), 0.0
    for last in range(_BLOCKS_BETWEEN_JUMPS, len(blocks) - 1, _BLOCKS_BETWEEN_JUMPS):
        before, after = sums[last], sums[-1] - sums[last]
        squares = np.add.outer(np.square(before).sum(1), np.square(after).sum(1))
        energy = np.add.outer(energies[last], energies[-1] - energies[last])
        scores = (squares + 2 * before @ after.T - energy) / (energy + 0.1 * energy.max() + 1e-12)
        if scores.max() > best[1]:
            first, second = LAGS[list(np.unravel_index(scores.argmax(), scores.shape))].tolist()
            jump = Jump((last + 1) * _BLOCK / RATE / stretch, second - first)
            best = ClockMap(first, stretch, (jump,)), float(scores.max())
    return best
