"""Praat's TextGrids, in their long, short and binary forms."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from mri_inv.core.errors import InputError
from mri_inv.core.files import atomic_write
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.limits import MAX_TEXT_BYTES, check_bytes
from mri_inv.corpus.sources import byte_count, on_disk

# In either text form, Praat reads only quoted texts and free-standing numbers. All else is comment.
_VALUE = re.compile(r'("(?:[^"]|"")*")|![^\r\n]*|\[[^\]\n]*\]|(?<![^\s=])([-+]?\.?\d\S*)')

MODEL_LABELLED = "model-labelled"
"""In the name of a tier that mri-inv's listener timed."""


class Tier(NamedTuple):
    """Named intervals, each with its text in `phone`."""

    name: str
    intervals: list[Label]


def read_textgrid(source: Source) -> list[Tier]:
    """The interval tiers. Tiers of points are passed over."""
    check_bytes(source, byte_count(source), MAX_TEXT_BYTES)
    data = source.read_bytes()
    if data.startswith(b"ooBinaryFile"):
        return _binary_tiers(source)
    is_wide = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig")
    values = (each for match in _VALUE.findall(text) if (each := "".join(match)))
    if '"TextGrid"' not in (next(values, ""), next(values, "")):
        raise InputError(f"{source}: not a TextGrid; in Praat, choose Save as text file")
    try:
        return _text_tiers(values)
    except (StopIteration, ValueError) as error:
        raise InputError(
            f"{source}: it does not hold the intervals that it lists, so it is cut short or "
            "wrongly edited; save it again from Praat or the aligner"
        ) from error


def write_textgrid(
    path: Path, labels: Sequence[Label], seconds: float, more: Sequence[Tier] = ()
) -> None:
    """A tier of phones, above it one of words if there are any, and `more` below."""
    from pympi.Praat import TextGrid

    grid = TextGrid(xmax=max([seconds, *(each.end for each in labels)]))
    if any(each.word for each in labels):
        tier = grid.add_tier("words")
        for (word, _), same in groupby(labels, lambda each: (each.word, each.word_number)):
            phones = list(same)
            tier.add_interval(phones[0].start, phones[-1].end, word, check=False)
    by_model = any(each.model_labelled for each in labels)
    spoken = Tier(f"phones ({MODEL_LABELLED})" if by_model else "phones", list(labels))
    for name, intervals in (spoken, *more):
        tier = grid.add_tier(name)
        for each in intervals:
            tier.add_interval(each.start, each.end, each.phone, check=False)
    with atomic_write(path) as partial:
        grid.to_file(partial)


def _binary_tiers(source: Source) -> list[Tier]:
    from pympi.Praat import TextGrid

    with on_disk(source) as path:
        tiers = TextGrid(str(path)).tiers
    return [
        Tier(tier.name, [Label(*each) for each in tier.intervals])
        for tier in tiers
        if tier.tier_type == "IntervalTier"
    ]


def _text_tiers(values: Iterator[str]) -> list[Tier]:
    """The libraries' text readers lose minus signs and exponents, so the values are read here."""

    def number() -> float:
        return float(next(values).replace(",", "."))

    def text() -> str:
        value = next(values)
        if not value.startswith('"'):
            raise ValueError(value)
        return value[1:-1].replace('""', '"')

    def count_after_span() -> int:
        return int([number(), number(), number()][-1])

    tiers = []
    for _ in range(count_after_span()):
        kind, name, count = text(), text(), count_after_span()
        if kind == "IntervalTier":
            tiers.append(Tier(name, [Label(number(), number(), text()) for _ in range(count)]))
        else:
            for _ in range(count):
                number(), text()
    if surplus := next(values, None):
        raise ValueError(surplus)
    return tiers
