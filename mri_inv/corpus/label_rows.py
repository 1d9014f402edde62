"""Labels kept one to a line: `.lab`, `.phn`, CTM, Audacity's text, and tables."""

import math
import re
from collections import defaultdict
from dataclasses import replace

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.sources import fold, read_text, suffix
from mri_inv.corpus.tables import (
    PLAIN_NUMBER,
    SECONDS,
    Cells,
    Row,
    has_column,
    read_table,
    split_lines,
)
from mri_inv.corpus.textgrid import Tier

_COLUMNS = {
    "start": ("begin", "onset", "tmin", "xmin", "start_time", "begin_time", "starttime", "beg"),
    "end": ("stop", "offset", "tmax", "xmax", "end_time", "stop_time", "endtime"),
    "duration": ("dur",),
    "phone": ("phones", "phoneme", "phonemes", "segment"),
    "label": ("text", "annotation", "mark"),
    "word": ("words",),
    "tier": ("tier_name", "type"),
}
_UNITS = SECONDS | {"sample": 1.0, "samples": 1.0}  # these are turned to seconds by the sound
_NO_ROW = re.compile(r"\.|\\|#.*|;;.*")  # the end of an MLF, Audacity's frequencies, comments
_IN_CONTEXT = re.compile(r"[^-+]+-([^-+]+)(?:\+.+)?|([^-+]+)\+[^-+]+")
_LATER_STATE = re.compile(r".*\[[3-9]\]")

Lines = list[tuple[int, Cells]]


def read_rows(source: Source) -> list[Tier]:
    """A table with a header, or else rows of `start end phone`.

    Aligners also keep a recording's bare text in a `.lab` or `.txt`; that gives no tier, and nor
    does a `.txt` of mere numbers.
    """
    text = read_text(source)
    lines = max((_split(text, each) for each in ("\t", ";", ",", None)), key=_count_timed)
    is_text = suffix(source) in (".lab", ".txt") and not re.search(r"\d.*\d", text)
    if not is_text and has_column(text, "start", units=_UNITS, aliases=_COLUMNS):
        return _table_tiers(source, read_table(source, ["start"], units=_UNITS, aliases=_COLUMNS))
    if _count_timed(lines) == 1 == len(lines) and suffix(source) == ".txt" and lines[0][1][3:]:
        return []  # TIMIT's sentence, after its span
    labels = _timed_labels(source, lines)
    if any(each.phone and not PLAIN_NUMBER.fullmatch(each.phone) for each in labels):
        return [Tier("", _without_context(labels))]
    if not labels and len(lines) > 1 and all(_is_timed_later(cells) for _, cells in lines):
        raise InputError(
            f"{source}: its times are not in the first two columns, as in ELAN's text export; "
            "export a TextGrid, or put the headers start, end and phone over their columns"
        )
    if suffix(source) == ".txt" or (suffix(source) == ".lab" and not labels):
        return []
    raise InputError(f"{source}: no named phones; give each row a start, an end and a phone")


def read_ctm(source: Source) -> list[Tier]:
    """Rows are `recording channel start duration phone`. Kaldi's `_B`, `_E` and so on are cut."""
    recordings: dict[str, list[Label]] = defaultdict(list)
    for number, cells in _split(read_text(source), None):
        if len(cells) > 4 and _is_timed(cells[2:]):
            if cells[4].isdigit():
                raise InputError(
                    f"{source}, line {number}: the phone is a number; write the phones' names, "
                    "as Kaldi's int2sym.pl does"
                )
            start, duration = _times(cells[2:])
            phone = re.sub(r"_[BIES]$", "", cells[4])
            recordings[fold(cells[0])].append(Label(start, round(start + duration, 9), phone))
        elif not _NO_ROW.fullmatch(cells[0]):
            raise InputError(
                f"{source}, line {number}: not recording, channel, start, duration and phone; "
                "correct it"
            )
    if len(recordings) > 1 and fold(source.stem) not in recordings:
        raise InputError(
            f"{source}: it labels {len(recordings)} recordings, and none is {source.stem}; "
            "keep only the rows of this one"
        )
    return [Tier("", recordings.get(fold(source.stem)) or next(iter(recordings.values()), []))]


def _split(text: str, delimiter: str | None) -> Lines:
    """Line by line, since a phone may be a quotation mark. None stands for any white space."""
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    if delimiter is None:
        return [(n, line.split()) for n, line in lines]
    return [(n, cells) for n, line in lines for _, cells in split_lines(line, delimiter)]


def _is_timed(cells: Cells) -> bool:
    return len(cells) > 1 and all(map(PLAIN_NUMBER.fullmatch, cells[:2]))


def _is_timed_later(cells: Cells) -> bool:
    return sum(bool(PLAIN_NUMBER.fullmatch(cell)) for cell in cells[1:]) > 1


def _is_half_timed(cells: Cells) -> bool:
    """A damaged first row, which must not pass for a title."""
    return len(cells) > 2 and any(map(PLAIN_NUMBER.fullmatch, cells[:2]))


def _count_timed(lines: Lines) -> int:
    return sum(_is_timed(cells) for _, cells in lines)


def _times(cells: Cells) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells[:2]]


def _timed_labels(source: Source, lines: Lines) -> list[Label]:
    """After a header that ends in `#`, rows are xwaves' `end colour phone`."""
    timed = [cells for _, cells in lines if _is_timed(cells)]
    colours = {cells[1] for cells in timed}
    ends_only = any(cells == ["#"] for _, cells in lines) or len(colours) == 1 < len(timed)
    labels: list[Label] = []
    for number, cells in lines:
        if _is_timed(cells):
            start, end = _times(cells)
            if ends_only:
                start, end = labels[-1].end if labels else 0.0, start
            labels.append(Label(start, end, "".join(cells[2:3])))
        elif not _NO_ROW.fullmatch(cells[0]) and (labels or (timed and _is_half_timed(cells))):
            raise InputError(f"{source}, line {number}: not two numbers and a phone; correct it")
    return labels


def _without_context(labels: list[Label]) -> list[Label]:
    """HTK's `a-b+c` and HTS's `x^a-b+c=y...` are `b`, and the states of one phone are joined."""
    if not any(re.search(r".-.+\+.", each.phone) for each in labels):
        return labels
    phones: list[Label] = []
    for label in labels:
        if phones and _LATER_STATE.fullmatch(label.phone):
            phones[-1] = replace(phones[-1], end=label.end)
            continue
        name = label.phone.removesuffix("[2]")
        match = _IN_CONTEXT.fullmatch(name)
        phones.append(replace(label, phone=match[1] or match[2] if match else name))
    return phones


def _table_tiers(source: Source, rows: list[Row]) -> list[Tier]:
    """One tier, or as many as a column such as `tier` or `type` names."""
    columns = set(rows[0].columns if rows else ())
    if not (columns & {"end", "duration"} and columns & {"phone", "label"}):
        raise InputError(f"{source}: it needs rows under the headers start, end and phone")
    tiers: dict[str, list[Label]] = defaultdict(list)
    for row in rows:
        start = row.number("start")
        end = row.number("end") if "end" in columns else round(start + row.number("duration"), 9)
        if math.isnan(end - start):
            raise InputError(f"{row.place}: a time is blank; fill it in or delete the row")
        if "phone" in columns:
            tiers["phones"].append(Label(start, end, row.text("phone"), row.text("word")))
        else:
            tiers[row.text("tier")].append(Label(start, end, row.text("label"), row.text("word")))
    return [Tier(*each) for each in tiers.items()]
