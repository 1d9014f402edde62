"""Tracks as targets: one set of channels at one rate, with dropouts filled or masked."""

from collections.abc import Sequence

import numpy as np

from mri_inv.core.recording import Problem, Tracks
from mri_inv.core.target import TrackTarget
from mri_inv.core.time import sample_times, seconds_to_frames
from mri_inv.preprocessing.cache import Arrays
from mri_inv.preprocessing.checking import CheckedRecording

LONGEST_FILLED_GAP = 0.05
"""Seconds. An articulator can complete a whole gesture in a longer one, so that is masked."""

_ODD_RATE = 0.05


def track_facts(tracks: Tracks) -> Arrays:
    seen = np.ma.masked_invalid(tracks.positions)
    return {
        "problems": np.array([(each.message, each.outcome) for each in tracks.problems]),
        "frames": np.array(len(seen)),
        "fps": np.array(str(tracks.fps)),
        "channels": np.array(tracks.channels),
        "mean": seen.mean(0).filled(np.nan),
        "deviation": seen.std(0).filled(np.nan),
    }


def seen_channels(checked: CheckedRecording) -> dict[str, int]:
    """The column of each channel that holds any value."""
    return {name: i for i, name in enumerate(checked.channels) if np.isfinite(checked.mean[i])}


def with_all_channels(
    recordings: Sequence[CheckedRecording], target: TrackTarget
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings that have every channel of `target`, and a problem for each other."""
    kept, problems = [], []
    for checked in recordings:
        name, fps = checked.info.name, checked.info.fps
        if missing := [each for each in target.channels if each not in seen_channels(checked)]:
            problems.append(Problem(name, f"no track for {', '.join(missing)}", "skipped"))
            continue
        if abs(fps / target.fps - 1) > _ODD_RATE:
            message = f"resampled from {float(fps):g} Hz to the speaker's {float(target.fps):g} Hz"
            problems.append(Problem(name, message, "repaired"))
        kept.append(checked)
    return kept, problems


def fill_gaps(tracks: Tracks, target: TrackTarget) -> Arrays:
    """The `values` at the target's rate, with their `times` and `mask`.

    `filled` and `lost` are each channel's seconds in short and in long gaps.
    """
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


def dropouts(name: str, arrays: Arrays, sensors: Sequence[str]) -> list[Problem]:
    """What `fill_gaps` had to do. `sensors` names the one that gives each channel."""
    problems = []
    for key, done in (("filled", "short dropouts filled"), ("lost", "long dropouts masked")):
        seconds = {sensor: s for sensor, s in zip(sensors, arrays[key], strict=True) if s}
        if seconds:
            listed = ", ".join(f"{sensor} {each:.2f} s" for sensor, each in seconds.items())
            problems.append(Problem(name, f"{done}: {listed}", "repaired"))
    return problems
