"""Praat's TextGrids, in their long, short and binary forms."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.limits import MAX_TEXT_BYTES, check_bytes
from mri_inv.corpus.sources import byte_count, on_disk

# In either text form, Praat reads only quoted texts and free-standing numbers. All else is comment.
_VALUE = re.compile(r'("(?:[^"]|"")*")|![^\r\n]*|\[[^\]\n]*\]|(?<![^\s=])([-+]?\.?\d\S*)')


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
