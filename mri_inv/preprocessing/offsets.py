"""Each recording's audio offset: estimated, or set by hand in a CSV."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.progress import track
from mri_inv.core.recording import Problem
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import read_table
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.sync import estimate_offsets
from mri_inv.preprocessing.take import Take


def estimated(
    takes: Sequence[Take], summary: Callable[[Take], Arrays], key: object, cache: Cache
) -> dict[str, Take]:
    """The takes by name, with their offsets. `key` is what `summary` depends on besides a take."""

    def estimate() -> Arrays:
        offsets = estimate_offsets([summary(take) for take in track(takes, "Checking sync")])
        return {"offsets": np.array([astuple(offset) for offset in offsets], float).round(4)}

    rows = cache.get(("offsets", takes, key), estimate)["offsets"].tolist()
    return {
        take.name: replace(
            take,
            audio_offset=None if math.isnan(seconds) else seconds,
            offset_confidence=confidence,
            correction=correction,
        )
        for take, (seconds, confidence, correction) in zip(takes, rows, strict=True)
    }


def read_offsets(path: Path, names: Sequence[str]) -> dict[str, float]:
    """Seconds by which the sound is late, by recording. A blank cell leaves it to the estimate."""
    known = {fold(name): name for name in names}
    offsets: dict[str, float] = {}
    for row in read_table(path, ["recording", "audio_offset"], units={"s": 1, "ms": 0.001}):
        name, seconds = known.get(fold(row.text("recording"))), row.number("audio_offset")
        if name is None:
            raise InputError(f"{row.place}: no recording is named {row.text('recording')!r}")
        if abs(seconds) > 60:
            raise InputError(f"{row.place}: audio_offset is {seconds:g}; give it in seconds")
        if not math.isnan(seconds) and offsets.setdefault(name, seconds) != seconds:
            raise InputError(f"{row.place}: {name} already has the offset {offsets[name]:g}")
    return offsets


def set_by_hand(take: Take, seconds: float) -> Take:
    return replace(take, audio_offset=seconds, offset_confidence=None, correction=seconds)


def offset_problems(take: Take) -> list[Problem]:
    if take.correction:
        way = "late" if take.correction > 0 else "early"
        how = "as set by hand" if take.offset_confidence is None else "corrected"
        message = f"sound is {abs(take.correction):.2f} s {way}; {how}"
        return [Problem(take.name, message, "repaired")]
    if take.audio_offset is None and take.offset_confidence is not None:
        return [Problem(take.name, "sync is undetermined; left as it is")]
    return []
