"""EMA recordings as targets: one set of channels at one rate, with dropouts filled or masked."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Tracks
from mri_inv.core.target import CoilTarget
from mri_inv.core.time import sample_times, seconds_to_frames
from mri_inv.preprocessing.cache import Arrays
from mri_inv.preprocessing.coil_faults import checked_tracks
from mri_inv.preprocessing.scan import Scan

LONGEST_FILLED_GAP = 0.05
"""Seconds. An articulator can complete a whole gesture in a longer one, so that is masked."""

_LEAST_PRESENCE = 0.8
_ODD_RATE = 0.05
_LEAST_JUMP_MM = 4.0
_JUMP_DEVIATIONS = 2.5


def coil_target(scans: Sequence[Scan]) -> tuple[CoilTarget, list[Problem]]:
    """The coils that nearly all recordings have, in their order and at their middle rate."""
    counts = Counter(channel for scan in scans for channel in _seen(scan))
    fullest_first = sorted(scans, key=lambda scan: -len(scan.channels))
    names = dict.fromkeys(name for scan in fullest_first for name in scan.channels)
    channels = [name for name in names if counts[name] >= _LEAST_PRESENCE * len(scans)]
    if not channels:
        raise InputError(
            f"{scans[0].take.name}: no coil is in most recordings; exclude the odd ones"
        )
    problems = [
        Problem(name, f"left out: it is in only {counts[name]} of {len(scans)} recordings")
        for name in names
        if counts[name] and name not in channels
    ]
    fps = sorted(scan.take.fps for scan in scans)[len(scans) // 2]
    return CoilTarget(tuple(channels), fps), problems


def complete(scans: Sequence[Scan], target: CoilTarget) -> tuple[list[Scan], list[Problem]]:
    """The scans that have every channel of `target`, and what is odd about any of them."""
    kept, problems = [], []
    for scan in scans:
        name, fps = scan.take.name, scan.take.fps
        if missing := [channel for channel in target.channels if channel not in _seen(scan)]:
            problems.append(Problem(name, f"no track for {', '.join(missing)}", "skipped"))
            continue
        if abs(fps / target.fps - 1) > _ODD_RATE:
            message = f"resampled from {float(fps):g} Hz to the speaker's {float(target.fps):g} Hz"
            problems.append(Problem(name, message, "repaired"))
        kept.append(scan)
    return kept, problems + _jumps(kept, target)


def read_coils(recording: Recording, target: CoilTarget) -> Arrays:
    """A recording's `values` at the target's rate, with their `times` and `mask`.

    `filled` and `lost` are each channel's seconds in short and in long gaps.
    """
    return fill_gaps(checked_tracks(recording), target)


def fill_gaps(tracks: Tracks, target: CoilTarget) -> Arrays:
    own_times = sample_times(len(tracks.positions), tracks.fps)
    times = target.times(seconds_to_frames(len(own_times) / float(tracks.fps), target.fps))
    columns, filled, lost = [], [], []
    masked = np.zeros(len(own_times), bool)
    for channel in target.channels:
        column = tracks.positions[:, tracks.channels.index(channel)]
        seen = np.isfinite(column)
        gap = np.cumsum(seen)  # the samples of one gap share this number
        length = np.bincount(gap, ~seen)[gap] / float(tracks.fps)
        long = ~seen & (length > LONGEST_FILLED_GAP)
        masked |= long
        columns.append(np.interp(times, own_times[seen], column[seen]))
        filled.append((~seen & ~long).sum())
        lost.append(long.sum())
    return {
        "values": np.stack(columns, axis=1, dtype=np.float32),
        "times": times,
        "mask": np.interp(times, own_times, masked) == 0,
        "filled": np.array(filled) / float(tracks.fps),
        "lost": np.array(lost) / float(tracks.fps),
    }


def dropouts(name: str, arrays: Arrays, target: CoilTarget) -> list[Problem]:
    """What `read_coils` had to do, coil by coil."""
    problems = []
    for key, done in (("filled", "short dropouts filled"), ("lost", "long dropouts masked")):
        seconds = {c[:-2]: s for c, s in zip(target.channels, arrays[key], strict=True) if s}
        if seconds:
            listed = ", ".join(f"{coil} {each:.2f} s" for coil, each in seconds.items())
            problems.append(Problem(name, f"{done}: {listed}", "repaired"))
    return problems


def _seen(scan: Scan) -> dict[str, int]:
    """The column of each channel that holds any position."""
    return {name: i for i, name in enumerate(scan.channels) if np.isfinite(scan.mean[i])}


def _jumps(scans: Sequence[Scan], target: CoilTarget) -> list[Problem]:
    """Coils whose mean position in a file is further from the usual than speech would put it."""
    if len(scans) < 2:
        return []
    columns = [[_seen(scan)[channel] for channel in target.channels] for scan in scans]
    means = np.array([scan.mean[each] for scan, each in zip(scans, columns, strict=True)])
    spreads = np.array([scan.deviation[each] for scan, each in zip(scans, columns, strict=True)])
    limits = np.maximum(_JUMP_DEVIATIONS * np.median(spreads, 0), _LEAST_JUMP_MM)
    problems = []
    for scan, jumps in zip(scans, means - np.median(means, 0), strict=True):
        far = np.flatnonzero(np.abs(jumps) > limits)
        if len(far):
            listed = ", ".join(f"{target.channels[i]} {jumps[i]:+.1f} mm" for i in far)
            message = f"coils jump from their usual place: {listed}; consider --exclude"
            problems.append(Problem(scan.take.name, message))
    return problems
