"""Saying which frames and recordings are left out, with times on the video file's own clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.landmarks.align import warp
from mri_inv.preprocessing.captions import tissue_brightness
from mri_inv.preprocessing.scan import Scan
from mri_inv.preprocessing.take import Caption, Runs, Take, in_runs, runs_of

_FEWEST_FRAMES = 4
_LEAST_MOVEMENT = 0.08
_NAMED_RUNS = 5
_SOFT_EDGE = 2
_DIM_TISSUE = 0.25
_MOST_HIDDEN = 0.025
"""The share of the crop that may be erased tissue."""


def with_live_frames(scans: Sequence[Scan]) -> tuple[list[Scan], list[Problem]]:
    """The scans that have frames left to learn from, and a problem for each other."""
    kept, problems = [], []
    for scan in scans:
        take = scan.take
        if not (_too_few(take) or _only_sharpens(scan)):
            kept.append(scan)
            continue
        message = (
            "it ends before the scanner's start-up transient does; use a longer recording"
            if take.settling_frames > take.frames / 2
            else "the picture is frozen or blank throughout; export the scan again, or remove it"
        )
        problems.append(Problem(take.name, message, "skipped"))
    return kept, problems


def clear_of_captions(scans: Sequence[Scan], crop: Crop) -> tuple[list[Scan], list[Problem]]:
    """The scans without the frames in which a caption hides tissue inside `crop`."""
    kept, problems = [], []
    for scan in scans:
        take = scan.take
        hiding = [each for each in take.captions if _hides_tissue(each, scan, crop)]
        hidden = in_runs(sum((each.shown for each in hiding), ()), take.frames)
        take = replace(take, hidden=runs_of(hidden))
        if hiding and _too_few(take):
            message = (
                f"{_named(hiding[0])} hides part of the head throughout; "
                "export the video without it, or give a --crop that leaves it out; "
                "if it is no writing, fit with --captions none"
            )
            problems.append(Problem(take.name, message, "skipped"))
            continue
        kept.append(replace(scan, take=take))
        for caption in take.captions:
            when = _times(caption.shown, take)
            message = (
                f"left out the frames at {when}, where {_named(caption)} hides part of the head"
                if caption in hiding
                else f"erased {_named(caption)}, shown at {when}"
            )
            problems.append(Problem(take.name, message, "repaired"))
    return kept, problems


def frame_problems(take: Take) -> list[Problem]:
    problems = []
    if take.settling_frames:
        message = (
            f"left out the start-up transient of {float(take.settling_frames / take.fps):.1f} s"
        )
        problems.append(Problem(take.name, message, "repaired", routine=True))
    blank = runs_of(np.isin(np.arange(take.frames), take.blank_frames))
    kinds = {"unsettled": take.unsettled, "blank": blank, "frozen or repeated": take.frozen}
    for kind, runs in kinds.items():
        if count := sum(stop - start for start, stop in runs):
            message = f"left out {count} {kind} frame{'s' * (count > 1)} at {_times(runs, take)}"
            problems.append(Problem(take.name, message, "repaired"))
    return problems


def _too_few(take: Take) -> bool:
    return take.usable().sum() < min(_FEWEST_FRAMES, take.frames / 2)


def _only_sharpens(scan: Scan) -> bool:
    """Whether a mostly frozen picture changes no more than a codec that goes on refining it."""
    mostly_frozen = in_runs(scan.take.frozen, scan.take.frames).mean() > 0.5
    return bool(mostly_frozen and scan.deviation.max() < _LEAST_MOVEMENT * np.ptp(scan.mean))


def _hides_tissue(caption: Caption, scan: Scan, crop: Crop) -> bool:
    box = np.zeros((1, *scan.file_shape), np.float32)
    caption.box.of(box)[:] = 1
    core = ndimage.minimum_filter(scan.take.framing.of(box)[0], 2 * _SOFT_EDGE + 1)
    hidden = core * (scan.mean > _DIM_TISSUE * tissue_brightness(scan.mean))
    return bool(warp(hidden[None], scan.take.matrix, crop).mean() > _MOST_HIDDEN)


def _named(caption: Caption) -> str:
    return f"burnt-in writing (X,Y,W,H {','.join(map(str, caption.box))} in the file)"


def _times(runs: Runs, take: Take) -> str:
    """The longest few runs, in order."""
    longest = sorted(sorted(runs, key=lambda run: run[0] - run[1])[:_NAMED_RUNS])
    fps = float(take.fps)
    named = ", ".join(
        f"{start / fps:.2f} s" if stop - start == 1 else f"{start / fps:.2f} to {stop / fps:.2f} s"
        for start, stop in longest
    )
    others = len(runs) - len(longest)
    return f"{named} and {others} more time{'s' * (others > 1)}" if others else named
