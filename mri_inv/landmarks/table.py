"""Landmarks as CSV, one point a row. A table names its recordings, and holds no digests."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import Row, read_table, write_table
from mri_inv.landmarks.file import PLACERS, Point, Points
from mri_inv.landmarks.head import LANDMARKS, Head

Word = TypeVar("Word", bound=str)

_COLUMNS = ("recording", "landmark", "x", "y")
_MARGIN = 0.25
"""How far outside the frame a point may lie, as a share of its side: a nose can be cut off."""


def read_csv(csv: Path, heads: Sequence[Head]) -> dict[str, Points]:
    """The points of each head that the table names. Rows without x and y are passed over."""
    by_name = {fold(head.name): head for head in heads} | {head.name: head for head in heads}
    points: dict[str, Points] = {}
    strangers = []
    for row in read_table(csv, _COLUMNS):
        if not (row.text("x") or row.text("y")):
            continue
        if not (name := row.text("recording")):
            raise InputError(f"{row.place}: the recording is blank; name it in every row")
        spellings = (name, fold(name), fold(PureWindowsPath(name).stem))
        if head := next((by_name[each] for each in spellings if each in by_name), None):
            _add_point(points.setdefault(head.name, {}), row, head)
        else:
            strangers.append(name)
    if not points:
        raise InputError(
            f"{csv}: no row has a point for this speaker; name recordings like {heads[0].name}"
        )
    if strangers:
        log.warning("%s: no such recording, so not used: %s", csv, ", ".join(sorted({*strangers})))
    return points


def write_csv(csv: Path, points: Mapping[str, Points]) -> None:
    """Write each recording's points with who placed them."""
    rows = [
        (name, landmark, point.x, point.y, point.placed_by)
        for name, placed in points.items()
        for landmark, point in placed.items()
    ]
    write_table(csv, (*_COLUMNS, "placed_by"), rows)


def summary(points: Mapping[str, Points], heads: Sequence[Head]) -> str:
    """What a table held, and what becomes of its proposals, which someone may have edited."""
    count = Counter(point.placed_by for each in points.values() for point in each.values())
    note = f"{count['person']} marks, from rows for {len(points)} of {len(heads)} recordings"
    if count["proposal"]:
        note += "; proposals are made afresh (set placed_by to person to keep one)"
    return note


def _add_point(points: Points, row: Row, head: Head) -> None:
    landmark = _choice(row, "landmark", LANDMARKS)
    placed_by = _choice(row, "placed_by", PLACERS) if row.text("placed_by") else "person"
    (height, width), x, y = head.image.shape, row.number("x"), row.number("y")
    if math.isnan(x) and math.isnan(y):
        return
    if not (abs(x / width - 0.5) <= 0.5 + _MARGIN and abs(y / height - 0.5) <= 0.5 + _MARGIN):
        raise InputError(
            f"{row.place}: ({row.text('x')}, {row.text('y')}) is not in the {width} x {height} "
            f"frame of {head.name}; give both x and y, in its own pixels"
        )
    point = Point(x=x, y=y, placed_by=placed_by)
    if points.setdefault(landmark, point) != point:
        raise InputError(f"{row.place}: a second {landmark} for {head.name}; keep one")


def _choice(row: Row, column: str, choices: Sequence[Word]) -> Word:
    written = re.sub(r"[\s-]+", "_", fold(row.text(column)))
    if written not in choices:
        raise InputError(
            f"{row.place}: unknown {column} {row.text(column)!r}; use {', '.join(choices)}"
        )
    return choices[choices.index(written)]
