"""Dividing a speaker's recordings into training, validation and test stretches.

Frames are never shuffled: neighbours are nearly identical, and would leak into the test.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import get_args

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Part, Recording
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import Row, read_table, write_table

SENTENCES = 460
TEST_FRACTION = 50 / SENTENCES
_VALID_SHARE = 47 / (SENTENCES - 50)
"""Of what is not test. With 3 of the 460 sentences missing, this is Li et al.'s 360 / 47 / 50."""

_ENOUGH_RECORDINGS = 10
_STRETCHES = 3, 1.2
"""How many stretches of time a part has at most, and their least seconds."""
_STRETCHES_WITH_TEST = 5, 0.7
"""A bootstrap interval needs five."""
_BLOCK_SECONDS = 3.0
_PARTS: dict[str, Part] = {part: part for part in get_args(Part)} | {
    "training": "train",
    "val": "valid",
    "validation": "valid",
    "dev": "valid",
}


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
        return f"{self.method}: {', '.join(sizes)}"


def split_speaker(spans: Sequence[Span], test_fraction: float = TEST_FRACTION) -> Split:
    """Split by the first of these that gives every part something: the corpus's own split,
    sentence numbers, whole recordings, stretches of time. No seed is involved.
    """
    wanted = {"train", "valid", "test"} if test_fraction else {"train", "valid"}
    methods = {
        "official": _official,
        "by sentence": _by_sentence,
        "by recording": _by_recording,
        "by time": _by_time,
    }
    for method, divide in methods.items():
        stretches = tuple(divide(spans, test_fraction))
        if {each.part for each in stretches} == wanted:
            return Split(method, stretches)
    raise InputError(f"{spans[0].recording.name}: too short to split; record more speech")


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


def _assign(count: int, test_fraction: float) -> list[Part]:
    """A part for each of `count` items, with each part spread evenly through any run of them."""
    order = np.argsort(np.arange(1, count + 1) * (math.sqrt(5) - 1) / 2 % 1)
    test = max(round(count * test_fraction), 1) if test_fraction else 0
    valid = max(round((count - test) * _VALID_SHARE), 1)
    sizes: dict[Part, int] = {"test": test, "train": count - test - valid, "valid": valid}
    ranked = [part for part, size in sizes.items() for _ in range(size)]
    return [ranked[rank] for rank in np.argsort(order)]


def _official(spans: Sequence[Span], test_fraction: float) -> Iterator[Stretch]:
    if test_fraction == TEST_FRACTION:
        for span in spans:
            yield from pieces(span, span.recording.part or "train")


def _by_sentence(spans: Sequence[Span], test_fraction: float) -> Iterator[Stretch]:
    stretches = [each for span in spans for each in pieces(span, "train")]
    numbers = [each.sentence for each in stretches if each.sentence]
    if len(numbers) * 2 > len(spans):
        parts = _assign(SENTENCES, test_fraction)
        for each in stretches:
            yield (
                replace(each, part=parts[(each.sentence - 1) % SENTENCES])
                if each.sentence
                else each
            )


def _by_recording(spans: Sequence[Span], test_fraction: float) -> Iterator[Stretch]:
    texts = _by_text(spans)
    # Repeats of a text can only be kept apart whole, so fewer texts will do.
    if len(texts) >= (3 if len(texts) < len(spans) else _ENOUGH_RECORDINGS):
        for repeats, part in zip(texts, _assign(len(texts), test_fraction), strict=True):
            for span in repeats:
                yield from pieces(span, part)


def _by_time(spans: Sequence[Span], test_fraction: float) -> Iterator[Stretch]:
    """Lay the texts end to end, and cycle through the parts. Repeats are cut at the same shares."""
    texts = _by_text(spans)
    lengths = np.array([sum(span.end - span.start for span in repeats) for repeats in texts])
    valid = (1 - test_fraction) * _VALID_SHARE
    train = 1 - test_fraction - valid
    most, shortest = _STRETCHES_WITH_TEST if test_fraction else _STRETCHES
    cycles = int(np.clip(lengths.sum() * valid / shortest, 1, most))
    parts: list[Part] = ["train", "valid", "train", "test"]
    shares = np.tile([train / 2, valid, train / 2, test_fraction], cycles) / cycles
    edges = np.cumsum([0, *shares]) * lengths.sum()
    for repeats, length, end in zip(texts, lengths, lengths.cumsum(), strict=True):
        for span in repeats:
            cuts = np.interp(edges, [end - length, end], [span.start, span.end]).round(6).tolist()
            for (start, stop), part in zip(pairwise(cuts), parts * cycles, strict=True):
                if start < stop:
                    yield from pieces(Span(span.recording, start, stop), part)


def _by_text(spans: Sequence[Span]) -> list[list[Span]]:
    texts: dict[str, list[Span]] = {}
    for span in spans:
        texts.setdefault(span.recording.text or span.recording.name, []).append(span)
    return list(texts.values())
