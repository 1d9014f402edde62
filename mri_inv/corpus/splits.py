"""Training, validation and test stretches, the gaps between them, and the CSV that lists them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import get_args

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Part, Recording
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import Row, read_table, write_table

GUARD_SECONDS = 1.0
"""Wider than the context that any of the built-in models learns from."""

_BLOCK_SECONDS = 3.0
_PARTS: dict[str, Part] = {part: part for part in get_args(Part)} | {
    "training": "train",
    "val": "valid",
    "validation": "valid",
    "dev": "valid",
}
_SHUNS: dict[Part, tuple[Part, ...]] = {"train": ("valid", "test"), "valid": ("test",), "test": ()}
_SLIVER_SECONDS = 1e-4


@dataclass(frozen=True)
class Span:
    """The seconds of a recording, on its audio's clock, that have both sound and movement."""

    recording: Recording
    start: float
    end: float
    labels: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """A sentence with the pauses around it, or a block of a few seconds."""

    recording: str
    part: Part
    start: float
    end: float
    sentence: int | None = None


@dataclass(frozen=True)
class Split:
    method: str
    stretches: tuple[Stretch, ...]
    guard: float = 0.0
    """The seconds that lie unused between any two stretches of different parts."""

    def of(self, *parts: Part, recording: str | None = None) -> list[Stretch]:
        """The stretches in `parts`, of one recording or of all."""
        chosen = (each for each in self.stretches if each.part in parts)
        return [each for each in chosen if recording in (None, each.recording)]

    def describe(self) -> str:
        """Such as `by sentence: train 363 sentences (1815 s), valid 47 sentences (235 s), ...`."""
        sizes = []
        for part in get_args(Part):
            seconds = f"{sum(each.end - each.start for each in self.of(part)):.0f} s"
            sentences = len({each.sentence for each in self.of(part)} - {None})
            sizes.append(f"{part} {sentences} ({seconds})" if sentences else f"{part} {seconds}")
        gaps = f"; at least {self.guard:g} s apart" if self.guard else ""
        return f"{self.method}: {', '.join(sizes)}{gaps}"

    def guarded(self, seconds: float) -> Split:
        """With gaps this wide round the test and validation stretches. The test stays whole."""
        held: dict[str, list[Stretch]] = defaultdict(list)
        for each in self.of("valid", "test"):
            held[each.recording].append(each)
        kept = []
        for each in self.stretches:
            near = (other for other in held[each.recording] if other.part in _SHUNS[each.part])
            kept += without(each, [(other.start - seconds, other.end + seconds) for other in near])
        return Split(self.method, tuple(kept), seconds)


def pieces(span: Span, part: Part) -> list[Stretch]:
    """`span` cut into its sentences, midway through the pauses, or else into even blocks."""
    spoken = [each for each in span.labels if each.phone and each.sentence is not None]
    sentences = [list(phones) for _, phones in groupby(spoken, lambda each: each.sentence)]
    numbers = [phones[0].sentence for phones in sentences]
    edges = [(before[-1].end + after[0].start) / 2 for before, after in pairwise(sentences)]
    if not sentences:
        numbers = [None] * max(round((span.end - span.start) / _BLOCK_SECONDS), 1)
        edges = np.linspace(span.start, span.end, len(numbers) + 1)[1:-1].tolist()
    edges = np.clip([span.start, *edges, span.end], span.start, span.end).tolist()
    return [
        Stretch(span.recording.name, part, start, end, number)
        for (start, end), number in zip(pairwise(edges), numbers, strict=True)
        if start < end
    ]


def without(stretch: Stretch, ranges: Iterable[tuple[float, float]]) -> list[Stretch]:
    """What is left of `stretch` when these starts and ends are cut out."""
    left, start = [], stretch.start
    for first, last in [*sorted(ranges), (stretch.end, stretch.end)]:
        if (end := min(first, stretch.end)) > start + _SLIVER_SECONDS:
            whole = end > stretch.end - _SLIVER_SECONDS
            left.append(replace(stretch, start=start, end=stretch.end if whole else round(end, 6)))
        if last > start + _SLIVER_SECONDS:
            start = round(last, 6)
    return left


def unbroken(stretches: Sequence[Stretch]) -> list[Stretch]:
    """One recording's stretches in order, with neighbours of the same part joined."""
    joined: list[Stretch] = []
    for each in sorted(stretches, key=lambda stretch: stretch.start):
        if joined and (joined[-1].part, joined[-1].end) == (each.part, each.start):
            joined[-1] = replace(joined[-1], end=each.end, sentence=None)
        else:
            joined.append(each)
    return joined


def read_split(path: Path, spans: Sequence[Span], known: Sequence[str]) -> Split:
    """Read a CSV of `recording,part` with optional `start,end` seconds.

    Recordings that it leaves out are not used. It may name any of `known`, usable or not.
    """
    usable = {fold(span.recording.name): span for span in spans}
    names = set(map(fold, known))
    stretches: list[Stretch] = []
    for row in read_table(path, ["recording", "part"]):
        name = fold(row.text("recording"))
        if name not in names:
            raise InputError(f"{row.place}: no recording is named {row.text('recording')!r}")
        if name in usable:
            stretches += _listed(row, usable[name])
    ordered = sorted(stretches, key=lambda each: (each.recording, each.start))
    for before, after in pairwise(ordered):
        if before.recording == after.recording and after.start < before.end:
            raise InputError(f"{path}: {after.recording} is listed twice at {after.start:.2f} s")
    if missing := {"train", "valid"} - {each.part for each in ordered}:
        raise InputError(f"{path}: no usable recording is in part {min(missing)}; list one")
    return Split("from a file", tuple(ordered))


def write_split(path: Path, split: Split) -> None:
    header = ["recording", "part", "start", "end", "sentence"]
    write_table(path, header, map(astuple, split.stretches))


def _listed(row: Row, span: Span) -> list[Stretch]:
    part = _PARTS.get(fold(row.text("part")))
    if part is None:
        raise InputError(
            f"{row.place}: part must be train, valid or test, not {row.text('part')!r}"
        )
    start, end = row.number("start"), row.number("end")
    if start >= end:
        raise InputError(f"{row.place}: start {start:g} is not before end {end:g}")
    start, end = float(np.fmax(start, span.start)), float(np.fmin(end, span.end))
    return pieces(replace(span, start=start, end=end), part) if start < end else []


def in_stretches(times: np.ndarray, stretches: Sequence[Stretch]) -> np.ndarray:
    """Which of the `times` lie in any of the stretches."""
    inside = np.zeros(len(times), bool)
    for stretch in stretches:
        inside |= (times >= stretch.start) & (times < stretch.end)
    return inside
