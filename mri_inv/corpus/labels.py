"""Phone labels: USC-TIMIT's `.trans`, Praat TextGrids, and the `.lab` of MOCHA and MNGU0."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.limits import MAX_SECONDS, MAX_TEXT_BYTES, check_bytes, check_seconds
from mri_inv.corpus.sources import byte_count, on_disk, read_text, reading, suffix
from mri_inv.corpus.trans import read_trans

_PAUSES = {"", "sil", "sp", "spn", "pau", "#", "h#", "breath", "<p:>", "<sil>"}
_PHONE_TIER = re.compile(r"phon|segment|^mau$", re.IGNORECASE)
_WORD_TIER = re.compile(r"word|^ort", re.IGNORECASE)
_HTK_TICKS_PER_SECOND = 10**7


def read_labels(source: Source) -> tuple[Label, ...]:
    """The phones in order of time. Rows that do not end after they start are dropped.

    A pause has no phone or word, and belongs to a sentence only if it lies within one.
    """
    readers = {".trans": read_trans, ".textgrid": _read_textgrid, ".lab": _read_lab}
    if suffix(source) not in readers:
        raise InputError(f"{source}: not a known kind of labels; use .trans, .TextGrid or .lab")
    with reading(source, "labels"):
        rows = [each for each in readers[suffix(source)](source) if each.end > each.start]
    check_seconds(source, max((each.end for each in rows), default=0))
    return tuple(_with_plain_pauses(sorted(rows, key=lambda each: each.start)))


def _with_plain_pauses(labels: list[Label]) -> Iterable[Label]:
    spoken = [place for place, each in enumerate(labels) if each.phone.lower() not in _PAUSES]
    sentences = [None, *(labels[place].sentence for place in spoken), None]
    for place, label in enumerate(labels):
        if label.phone.lower() in _PAUSES:
            at = bisect_right(spoken, place)
            before, after = sentences[at : at + 2]
            label = replace(label, phone="", word="", sentence=before if before == after else None)
        yield label


def _read_textgrid(source: Source) -> list[Label]:
    from praatio import textgrid

    check_bytes(source, byte_count(source), MAX_TEXT_BYTES)
    with on_disk(source) as path:
        grid = textgrid.openTextgrid(
            str(path),
            includeEmptyIntervals=True,
            reportingMode="silence",
            duplicateNamesMode="rename",
        )
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    phones = [tier for tier in tiers if _PHONE_TIER.search(tier.name)] or tiers
    if len(phones) > 1:
        phones = [tier for tier in phones if tier.name.lower() in ("phone", "phones")]
    if len(phones) != 1:
        names = ", ".join(repr(tier.name) for tier in tiers) or "none"
        raise InputError(f"{source}: its interval tiers are {names}; name one of them phones")
    words = next((tier.entries for tier in tiers if _WORD_TIER.search(tier.name)), ())
    starts = [word.start for word in words]
    labels = []
    for start, end, phone in phones[0].entries:
        middle = (start + end) / 2
        at = bisect_right(starts, middle) - 1
        word = words[at].label if at >= 0 and middle < words[at].end else ""
        labels.append(Label(start, end, phone.strip(), word.strip()))
    return labels


def _read_lab(source: Source) -> list[Label]:
    """Rows are `start end phone`, or `end colour phone` after a header that ends in `#`.

    Aligners also keep a recording's bare text in a `.lab`; that gives no labels.
    """
    lines = [line.split() for line in read_text(source).splitlines()]
    ends_only = ["#"] in lines
    skipped = lines.index(["#"]) + 1 if ends_only else 0
    labels: list[Label] = []
    for number, cells in enumerate(lines[skipped:], start=skipped + 1):
        if len(cells) > 2 and all(re.fullmatch(r"\d*\.?\d+(e-?\d+)?", cell) for cell in cells[:2]):
            start, end = float(cells[0]), float(cells[1])
            if ends_only:
                start, end = labels[-1].end if labels else 0.0, start
            labels.append(Label(start, end, cells[2]))
        elif cells and labels:
            raise InputError(f"{source}, line {number}: not two numbers and a phone; correct it")
    if labels and labels[-1].end > MAX_SECONDS:
        ticks = _HTK_TICKS_PER_SECOND
        return [replace(each, start=each.start / ticks, end=each.end / ticks) for each in labels]
    return labels
