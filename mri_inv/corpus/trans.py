"""USC-TIMIT's `.trans`: rows of `start,end,phone,word,sentence[,number]`, without a header."""

import re
from dataclasses import replace
from typing import NamedTuple

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.layouts import usc_timit
from mri_inv.corpus.sources import byte_count, fold, parent, read_text
from mri_inv.corpus.tables import DELIMITERS, PLAIN_NUMBER, split_lines

_SENTENCES = 460
_PER_FILE = 5


class _Row(NamedTuple):
    label: Label
    """With the sentence number that the row states, if any."""
    text: str
    """The sentence's letters alone; empty in a pause."""


def read_trans(source: Source) -> list[Label]:
    rows = _read_rows(source)
    numbers = _number_sentences(source, rows)
    return [replace(row.label, sentence=numbers.get(row.text, row.label.sentence)) for row in rows]


def _read_rows(source: Source) -> list[_Row]:
    lines = read_text(source).splitlines()
    splits = (
        # Line by line, so that a stray quote in a sentence cannot swallow the rows after it.
        [(n, cells) for n, line in enumerate(lines, 1) for _, cells in split_lines(line, delimiter)]
        for delimiter in DELIMITERS
    )
    split = next((each for each in splits if any(_is_timed(cells) for _, cells in each)), None)
    if split is None:
        raise InputError(f"{source}: no rows of start,end,phone,word,sentence; copy it again")
    rows = []
    for number, cells in split:
        if _is_timed(cells):
            rows.append(_parse(cells))
        elif rows or (len(cells) > 2 and PLAIN_NUMBER.fullmatch(cells[1])):
            raise InputError(
                f"{source}, line {number}: not start,end,phone,word,sentence; correct it"
            )
    return rows


def _is_timed(cells: list[str]) -> bool:
    return [bool(PLAIN_NUMBER.fullmatch(cell)) for cell in cells[:3]] == [True, True, False]


def _parse(cells: list[str]) -> _Row:
    start, end = (float(cell.replace(",", ".")) for cell in cells[:2])
    word = "".join(cells[3:4])
    sentence = [cell for cell in cells[4:] if cell]
    number = int(sentence.pop()) if sentence and re.fullmatch(r"\d{1,6}", sentence[-1]) else None
    text = "" if cells[2].lower() in ("sil", "sp") else _letters("".join(sentence))
    return _Row(Label(start, end, cells[2], word, number), text)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", fold(text))


def _texts(rows: list[_Row]) -> list[str]:
    return list(dict.fromkeys(row.text for row in rows if row.text))


def _number_sentences(source: Source, rows: list[_Row]) -> dict[str, int]:
    """Each text's number: as stated, if that fits the file's name, else counted from the name."""
    stated = {row.text: row.label.sentence for row in rows if row.text and row.label.sentence}
    texts, name = _texts(rows), usc_timit.LAYOUT.match(source.stem)
    if name is None or not texts:
        return stated
    first, last = int(name["first"]), int(name["last"])
    if len(stated) == len(texts) and all(first - 2 <= n <= last + 2 for n in stated.values()):
        return stated
    start = _first_number(source, rows, first, surplus=len(texts) - (last - first + 1))
    return {text: min(max(start + place, 1), _SENTENCES) for place, text in enumerate(texts)}


def _first_number(source: Source, rows: list[_Row], first: int, surplus: int) -> int:
    """A sentence that straddles two files takes its number from the earlier one."""
    opening = next(row for row in rows if row.text)
    if earlier := _file_before(source, first):
        earlier_rows = _read_rows(earlier)
        closing = next(reversed(_texts(earlier_rows)), None)
        if closing and (closing == opening.text or surplus):
            number = _number_sentences(earlier, earlier_rows)[closing]
            if closing == opening.text:
                return number
            return max(number + 1, first - max(surplus, 0))
    starts_midway = not opening.text.startswith(_letters(opening.label.word))
    return first - 1 if surplus > 0 and starts_midway else first


def _file_before(source: Source, first: int) -> Source | None:
    numbers = f"{first - _PER_FILE:03}_{first - 1:03}"
    earlier = parent(source) / re.sub(r"\d{3}_\d{3}", numbers, source.name)
    return earlier if earlier.exists() and byte_count(earlier) else None
