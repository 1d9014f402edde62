"""Saying which frames and recordings are left out, with times on the video file's own clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.landmarks.align import warp
from mri_inv.preprocessing.captions import tissue_brightness
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.info import Caption, RecordingInfo, Runs, in_runs, runs_of

_FEWEST_FRAMES = 4
_LEAST_MOVEMENT = 0.08
_NAMED_RUNS = 5
_SOFT_EDGE = 2
_DIM_TISSUE = 0.25
_MOST_HIDDEN = 0.025
"""The share of the crop that may be erased tissue."""


def with_live_frames(
    recordings: Sequence[CheckedRecording],
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings that have frames left to learn from, and a problem for each other."""
    kept, problems = [], []
    for checked in recordings:
        info = checked.info
        if not (_too_few(info) or _only_sharpens(checked)):
            kept.append(checked)
            continue
        message = (
            "it ends before the scanner's start-up transient does; use a longer recording"
            if info.settling_frames > info.frames / 2
            else "the picture is frozen or blank throughout; export the scan again, or remove it"
        )
        problems.append(Problem(info.name, message, "skipped"))
    return kept, problems


def clear_of_captions(
    recordings: Sequence[CheckedRecording], crop: Crop
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings without the frames in which a caption hides tissue inside `crop`."""
    kept, problems = [], []
    for checked in recordings:
        info = checked.info
        hiding = [each for each in info.captions if _hides_tissue(each, checked, crop)]
        hidden = in_runs(sum((each.shown for each in hiding), ()), info.frames)
        info = replace(info, hidden=runs_of(hidden))
        if hiding and _too_few(info):
            message = (
                f"{_named(hiding[0])} hides part of the head throughout; "
                "export the video without it, or give a --crop that leaves it out; "
                "if it is no writing, fit with --captions none"
            )
            problems.append(Problem(info.name, message, "skipped"))
            continue
        kept.append(replace(checked, info=info))
        for caption in info.captions:
            when = _times(caption.shown, info)
            message = (
                f"left out the frames at {when}, where {_named(caption)} hides part of the head"
                if caption in hiding
                else f"erased {_named(caption)}, shown at {when}"
            )
            problems.append(Problem(info.name, message, "repaired"))
    return kept, problems


def frame_problems(info: RecordingInfo) -> list[Problem]:
    problems = []
    if info.settling_frames:
        message = (
            f"left out the start-up transient of {float(info.settling_frames / info.fps):.1f} s"
        )
        problems.append(Problem(info.name, message, "repaired", routine=True))
    blank = runs_of(np.isin(np.arange(info.frames), info.blank_frames))
    kinds = {"unsettled": info.unsettled, "blank": blank, "frozen or repeated": info.frozen}
    for kind, runs in kinds.items():
        if count := sum(stop - start for start, stop in runs):
            message = f"left out {count} {kind} frame{'s' * (count > 1)} at {_times(runs, info)}"
            problems.append(Problem(info.name, message, "repaired"))
    return problems


def _too_few(info: RecordingInfo) -> bool:
    return info.usable().sum() < min(_FEWEST_FRAMES, info.frames / 2)


def _only_sharpens(checked: CheckedRecording) -> bool:
    """Whether a mostly frozen picture changes no more than a codec that goes on refining it."""
    mostly_frozen = in_runs(checked.info.frozen, checked.info.frames).mean() > 0.5
    return bool(mostly_frozen and checked.deviation.max() < _LEAST_MOVEMENT * np.ptp(checked.mean))


def _hides_tissue(caption: Caption, checked: CheckedRecording, crop: Crop) -> bool:
    box = np.zeros((1, *checked.file_shape), np.float32)
    caption.box.of(box)[:] = 1
    core = ndimage.minimum_filter(checked.info.framing.of(box)[0], 2 * _SOFT_EDGE + 1)
    hidden = core * (checked.mean > _DIM_TISSUE * tissue_brightness(checked.mean))
    return bool(warp(hidden[None], checked.info.matrix, crop).mean() > _MOST_HIDDEN)


def _named(caption: Caption) -> str:
    return f"burnt-in writing (X,Y,W,H {','.join(map(str, caption.box))} in the file)"


def _times(runs: Runs, info: RecordingInfo) -> str:
    """The longest few runs, in order."""
    longest = sorted(sorted(runs, key=lambda run: run[0] - run[1])[:_NAMED_RUNS])
    fps = float(info.fps)
    named = ", ".join(
        f"{start / fps:.2f} s" if stop - start == 1 else f"{start / fps:.2f} to {stop / fps:.2f} s"
        for start, stop in longest
    )
    others = len(runs) - len(longest)
    return f"{named} and {others} more time{'s' * (others > 1)}" if others else named
