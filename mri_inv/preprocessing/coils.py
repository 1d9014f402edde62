"""EMA recordings as targets: which coils to use, and recordings whose coils lie oddly."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem
from mri_inv.core.target import CoilTarget, TrackTarget
from mri_inv.preprocessing.channels import seen_channels, with_all_channels
from mri_inv.preprocessing.checking import CheckedRecording

_LEAST_PRESENCE = 0.8
_LEAST_JUMP_MM = 4.0
_FARTHEST_JUMP_MM = 20.0
_JUMP_DEVIATIONS = 2.5
_STILL = 0.2
_LEAST_MOVEMENT_MM = 0.65
_MOST_MOVEMENT_MM = 20.0


def coil_target(recordings: Sequence[CheckedRecording]) -> tuple[CoilTarget, list[Problem]]:
    """The coils that nearly all recordings have, in their order and at their middle rate."""
    counts = Counter(channel for checked in recordings for channel in seen_channels(checked))
    fullest_first = sorted(recordings, key=lambda checked: -len(checked.channels))
    names = dict.fromkeys(name for checked in fullest_first for name in checked.channels)
    channels = [name for name in names if counts[name] >= _LEAST_PRESENCE * len(recordings)]
    if not channels:
        raise InputError(
            f"{recordings[0].info.name}: no coil is in most recordings; exclude the odd ones"
        )
    problems = [
        Problem(name, f"left out: it is in only {counts[name]} of {len(recordings)} recordings")
        for name in names
        if counts[name] and name not in channels
    ]
    fps = sorted(checked.info.fps for checked in recordings)[len(recordings) // 2]
    return CoilTarget(tuple(channels), fps), problems + _scale_problems(recordings, channels)


def complete(
    recordings: Sequence[CheckedRecording], target: TrackTarget
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings with every channel of `target` in its place, and what is odd about any."""
    kept, problems = with_all_channels(recordings, target)
    odd = _unlike_the_rest(kept, target)
    skipped = {problem.recording for problem in odd if problem.outcome == "skipped"}
    return [checked for checked in kept if checked.info.name not in skipped], problems + odd


def _table(
    recordings: Sequence[CheckedRecording], channels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The `(recordings, channels)` means and deviations, with NaN where a channel is absent."""
    table = np.full((2, len(recordings), len(channels)), np.nan)
    for row, checked in enumerate(recordings):
        for name, column in seen_channels(checked).items():
            if name in channels:
                table[:, row, channels.index(name)] = (
                    checked.mean[column],
                    checked.deviation[column],
                )
    return table[0], table[1]


def _scale_problems(
    recordings: Sequence[CheckedRecording], channels: Sequence[str]
) -> list[Problem]:
    """Where the coils' places could not give the unit, their movement can still belie mm."""
    means, deviations = _table(recordings, channels)
    moves, name = np.nanmedian(deviations, 0), recordings[0].info.name
    is_lively = any(channel.startswith(("T", "LL")) for channel in channels)
    least = _LEAST_MOVEMENT_MM if is_lively else _LEAST_MOVEMENT_MM / 3
    if not least < moves.max() < _MOST_MOVEMENT_MM:
        raise InputError(
            f"{name}: the coils' standard deviation is at most {moves.max():.2g}, where speech "
            "gives 1 to 6 mm; convert the positions to mm, or state their unit, as in UL_x (cm)"
        )
    if np.abs(np.nanmedian(means, 0)).max() < 0.3 and np.abs(moves - 1).max() < 0.25:
        message = "its coils look standardised, so errors are in standard deviations, not in mm"
        return [Problem(name, message)]
    return []


def _unlike_the_rest(recordings: Sequence[CheckedRecording], target: TrackTarget) -> list[Problem]:
    """Coils that lie elsewhere in a file than in the others, or that hardly move there."""
    if len(recordings) < 2:
        return []
    means, deviations = _table(recordings, target.channels)
    usual, moves = np.median(means, 0), np.median(deviations, 0)
    limits = np.maximum(_JUMP_DEVIATIONS * moves, _LEAST_JUMP_MM)
    jumps, shares = means - usual, deviations / moves
    # A file in another unit jumps, and moves a tenth as far.
    astray = (np.abs(jumps) > _FARTHEST_JUMP_MM).any(1)
    astray |= (np.abs(jumps) > limits).any(1) & (shares < _STILL).all(1)
    astray &= 3 * astray.sum() <= len(recordings)  # only a clear majority can say what is usual
    problems = []
    for row, checked in enumerate(recordings):
        name, far = checked.info.name, np.flatnonzero(np.abs(jumps[row]) > limits)
        listed = ", ".join(f"{target.channels[i]} {jumps[row, i]:+.1f} mm" for i in far)
        jumped = f"coils jump from their usual place: {listed}"
        if swapped := _swapped(means[row], usual, target.channels):
            message = f"{swapped} lie in each other's usual place; exchange them in this file"
            problems.append(Problem(name, message, "skipped"))
        elif astray[row]:
            message = f"{jumped}; give it the unit, axes and origin of the other files"
            problems.append(Problem(name, message, "skipped"))
        elif still := _still(shares[row], target.channels):
            message = f"{still} hardly moves while the other coils do, so it is stuck or came off"
            problems.append(Problem(name, message, "skipped"))
        elif listed:
            problems.append(Problem(name, f"{jumped}; consider --exclude"))
    return problems


def _by_coil(values: np.ndarray, channels: Sequence[str]) -> dict[str, np.ndarray]:
    coils = [channel[:-2] for channel in channels]
    return {coil: values[np.equal(coils, coil)] for coil in coils}


def _swapped(means: np.ndarray, usual: np.ndarray, channels: Sequence[str]) -> str | None:
    here, there = _by_coil(means, channels), _by_coil(usual, channels)
    for a, b in combinations([coil for coil in here if len(here[coil]) == 2], 2):
        named = math.dist(here[a], there[a]) + math.dist(here[b], there[b])
        exchanged = math.dist(here[a], there[b]) + math.dist(here[b], there[a])
        if exchanged < 0.6 * named and math.dist(there[a], there[b]) > _LEAST_JUMP_MM:
            return f"{a} and {b}"
    return None


def _still(shares: np.ndarray, channels: Sequence[str]) -> str | None:
    """A coil that makes a small share of its usual movement, in a file of speech."""
    moves = {coil: each.max() for coil, each in _by_coil(shares, channels).items()}
    least = min(moves, key=lambda coil: moves[coil])
    return least if moves[least] < _STILL / 2 and np.median(shares) > 0.5 else None
