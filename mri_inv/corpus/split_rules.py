"""Dividing a speaker's recordings into parts, each by its own name and length alone.

So adding or dropping a recording moves no other. Frames are never shuffled: neighbours are nearly
identical, and would leak into the test.
"""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mri_inv.core.recording import Part
from mri_inv.corpus.sources import fold
from mri_inv.corpus.splits import GUARD_SECONDS, Span, Split, Stretch, pieces

SENTENCES = 460
TEST_FRACTION = 50 / SENTENCES
VALID_SHARE = 47 / (SENTENCES - 50)
"""Of what is not test. With 3 of the 460 sentences missing, this is Li et al.'s 360 / 47 / 50."""

_GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples fall evenly between 0 and 1, in any run of them."""
_SENTENCE_PLACES = (
    np.argsort(np.argsort(np.arange(1, SENTENCES + 1) * _GOLDEN % 1)) + 0.5
) / SENTENCES
_FEWEST_WHOLE = 3
_LONG_SECONDS = 10.0
_CYCLE_SECONDS = 25.0

Groups = dict[float, list[Stretch]]
"""Stretches that stay together, by their place from 0 (test) to 1 (validation)."""


class Grouping(NamedTuple):
    method: str
    groups: Groups
    rest: list[Stretch]
    """What has no sentence number, where most has."""
    long: list[Span]
    """To be split by time."""


def split_speaker(
    spans: Sequence[Span], test_fraction: float = TEST_FRACTION, guard: float = GUARD_SECONDS
) -> Split:
    """Split as the corpus does, or by sentence number, or else by recording and by time."""
    wanted = {"train", "valid", "test"} if test_fraction else {"train", "valid"}
    official = [each for span in spans for each in pieces(span, span.recording.part or "train")]
    if test_fraction == TEST_FRACTION and {each.part for each in official} == wanted:
        return Split("official", tuple(official)).guarded(guard)
    method, groups, rest, long = grouped(spans)
    cut = [each for span in long for each in _by_time(span, test_fraction, guard)]
    return _assigned(method, groups, rest + cut, test_fraction).guarded(guard)


def grouped(spans: Sequence[Span]) -> Grouping:
    sentences = _sentences(spans)
    if 2 * len(sentences) > len(spans) and len(sentences) >= _FEWEST_WHOLE:
        rest = [each for span in spans for each in pieces(span, "train") if not each.sentence]
        return Grouping("by sentence", sentences, rest, [])
    texts = {span.recording.text for span in spans} - {None}
    by_text = len(texts) >= _FEWEST_WHOLE
    whole, long = list[Span](), list[Span]()
    for span in spans:
        short = span.end - span.start < _LONG_SECONDS
        (whole if short or (by_text and span.recording.text) else long).append(span)
    if not long and len(_recordings(whole)) < _FEWEST_WHOLE:
        whole, long = [], whole
    ways = (name for name, used in (("by recording", whole), ("by time", long)) if used)
    return Grouping(" and ".join(ways), _recordings(whole), [], long)


def in_order(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    return tuple(sorted(stretches, key=lambda each: (fold(each.recording), each.start)))


def _sentences(spans: Sequence[Span]) -> Groups:
    groups: Groups = {}
    for each in (each for span in spans for each in pieces(span, "train")):
        if each.sentence:
            groups.setdefault(_SENTENCE_PLACES[(each.sentence - 1) % SENTENCES], []).append(each)
    return groups


def _recordings(spans: Sequence[Span]) -> Groups:
    """Whole recordings, with the repeats of a text together."""
    groups: Groups = {}
    for span in spans:
        place = _place(span.recording.text or span.recording.name)
        groups.setdefault(place, []).extend(pieces(span, "train"))
    return groups


def _place(name: str) -> float:
    """As if drawn at random, but evenly spread for names that differ in their last number."""
    match = re.fullmatch(r"(.*?)(\d{1,9})?(\D*)", fold(name), re.DOTALL)
    before, number, after = match.groups("0") if match else (name, "0", "")
    return (zlib.crc32(f"{before}/{after}".encode()) / 2**32 + int(number) * _GOLDEN) % 1


def _assigned(method: str, groups: Groups, others: list[Stretch], test_fraction: float) -> Split:
    """Give each group the part at its place. A part that stays empty takes the nearest group."""
    first_valid = 1 - (1 - test_fraction) * VALID_SHARE
    parts: dict[float, Part] = {
        place: "test" if place < test_fraction else "train" if place < first_valid else "valid"
        for place in groups
    }
    homes: list[tuple[Part, float]] = [("train", 0.5), ("valid", 1), ("test", 0)]
    for part, home in homes if test_fraction else homes[:-1]:
        held = [*parts.values(), *(each.part for each in others)]
        spare = [place for place in parts if held.count(parts[place]) > 1]
        if part not in held and spare:
            parts[min(spare, key=lambda place: abs(place - home))] = part
    placed = [replace(each, part=parts[place]) for place in groups for each in groups[place]]
    return Split(method, in_order(placed + others))


def _by_time(span: Span, test_fraction: float, guard: float) -> Iterator[Stretch]:
    """Hold out the middle of every 25 s or so or, of a short recording, the ends.

    Each held-out stretch has room for the guard gap that is then cut from its neighbours.
    """
    seconds = span.end - span.start
    cycles = max(round(seconds / _CYCLE_SECONDS), 1)
    test = test_fraction * seconds / cycles
    valid = (1 - test_fraction) * VALID_SHARE * seconds / cycles
    cycle: list[tuple[Part, float]]
    if seconds < _LONG_SECONDS:
        cycle = [("valid", valid), ("train", seconds - valid - test), ("test", test)]
    else:
        valid += guard if test else 0
        train = max(seconds / cycles - valid - test, 0) / 2
        cycle = [("train", train), ("valid", valid), ("test", test), ("train", train)]
    parts, lengths = zip(*cycle * cycles, strict=True)
    edges = np.cumsum([span.start, *lengths]).round(6).clip(span.start, span.end).tolist()
    for part, (start, end) in zip(
        parts, pairwise([span.start, *edges[1:-1], span.end]), strict=True
    ):
        if start < end:
            yield from pieces(Span(span.recording, start, end), part)
