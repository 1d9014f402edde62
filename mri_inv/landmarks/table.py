"""Landmarks as CSV, one point a row. A table names its recordings, and holds no digests."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PureWindowsPath

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import Row, read_table, write_table
from mri_inv.landmarks.file import FARTHEST, PLACERS, Point, Points, marks_of, only_marks
from mri_inv.landmarks.head import LANDMARKS, Landmark, MeanHead

Arrays = Mapping[str, np.ndarray]
"""`(5, 2)` points by recording."""

_COLUMNS = ("recording", "landmark", "x", "y")
_PROPOSED = ("proposed_x", "proposed_y")
_MARGIN = 0.25
"""How far outside the frame a point may lie, as a share of its side: a nose can be cut off.

Farther out it is taken to be in other units, unless its row states the frame's size.
"""
_ROUNDING = 0.0501
"""Pixels by which a spreadsheet may move a proposal, by keeping only one decimal."""


@dataclass(frozen=True)
class MarkTable:
    """A person's marks in a table, for each recording that has a row with a point."""

    marks: dict[str, Points]
    edited: int
    """How many of them the table calls proposals."""
    strangers: list[str]
    """The recordings that it names, and the speaker lacks."""

    def report(self, csv: Path, heads: Sequence[MeanHead]) -> None:
        """Tell the user what it held."""
        (log.warning if self.strangers else log.info)("%s: %s", csv, self.summary(heads))

    def summary(self, heads: Sequence[MeanHead]) -> str:
        count = sum(map(len, self.marks.values()))
        note = f"{count} marks, from rows for {len(self.marks)} of {len(heads)} recordings"
        if self.edited:
            note += f"; edited proposals among them: {self.edited}"
        if self.strangers:
            note += f"; no such recording, so not used: {', '.join(self.strangers)}"
        return note


def read_csv(
    csv: Path, heads: Sequence[MeanHead], propose: Callable[[Arrays], Sequence[Arrays]]
) -> MarkTable:
    """The marks in a table. A proposal that was edited is a mark; other proposals are passed over.

    Where a row does not say what was proposed, `propose` is given the table's other marks, and
    returns each set of proposals that the table may have been exported with.
    """
    points: dict[str, Points] = {}
    proposals, strangers = [], set()
    for row, head in _rows(csv, heads):
        if head is None:
            strangers.add(row.text("recording"))
            continue
        landmark, point = _choice(row, "landmark", LANDMARKS), _point(row, head)
        if points.setdefault(head.name, {}).setdefault(landmark, point) != point:
            raise InputError(f"{row.place}: a second {landmark} for {head.name}; keep one")
        if point.placed_by == "proposal":
            proposals.append((row, head, landmark))
        else:
            _require_in_frame(row, head, point)
    if not points:
        raise InputError(
            f"{csv}: no row has a point for this speaker; name recordings like {heads[0].name}"
        )
    marks = {name: only_marks(each) for name, each in points.items()}
    stated = {head.name: marks_of(marks.get(head.name, {})) for head in heads}
    exports = cache(partial(propose, stated))
    edited = set()
    for row, head, landmark in proposals:
        point = points[head.name][landmark]
        origins = _proposed(row, head, landmark, exports)
        if not any(np.abs(np.subtract(xy, (point.x, point.y))).max() < _ROUNDING for xy in origins):
            _require_in_frame(row, head, point)
            edited.add((head.name, landmark))
            marks[head.name][landmark] = Point(x=point.x, y=point.y)
    return MarkTable(marks, len(edited), sorted(strangers))


def write_csv(csv: Path, heads: Sequence[MeanHead], points: Mapping[str, Points]) -> None:
    """Write each recording's points. A proposal is written twice, so that an edit shows."""
    rows = [
        (
            *(head.name, landmark, point.x, point.y, point.placed_by),
            *((point.x, point.y) if point.placed_by == "proposal" else (None, None)),
            _frame(head),
        )
        for head in heads
        for landmark, point in points[head.name].items()
    ]
    write_table(csv, (*_COLUMNS, "placed_by", *_PROPOSED, "frame"), rows)


def _rows(csv: Path, heads: Sequence[MeanHead]) -> Iterator[tuple[Row, MeanHead | None]]:
    """The rows that hold a point, each with the head that it names."""
    by_name = {fold(head.name): head for head in heads} | {head.name: head for head in heads}
    for row in read_table(csv, _COLUMNS):
        if not (row.text("x") or row.text("y")):
            continue
        if not (name := row.text("recording")):
            raise InputError(f"{row.place}: the recording is blank; name it in every row")
        spellings = (name, fold(name), fold(PureWindowsPath(name).stem))
        head = next((by_name[each] for each in spellings if each in by_name), None)
        if head is None or not (math.isnan(row.number("x")) and math.isnan(row.number("y"))):
            yield row, head


def _point(row: Row, head: MeanHead) -> Point:
    placed_by = _choice(row, "placed_by", PLACERS) if row.text("placed_by") else "person"
    x, y = row.number("x"), row.number("y")
    if not (abs(x) < FARTHEST and abs(y) < FARTHEST):
        raise _outside(row, head)
    return Point(x=x, y=y, placed_by=placed_by)


def _proposed(
    row: Row, head: MeanHead, landmark: Landmark, exports: Callable[[], Sequence[Arrays]]
) -> list[np.ndarray]:
    """Where this proposal may have lain when it was exported."""
    if np.isfinite(stated := np.array([row.number(column) for column in _PROPOSED])).all():
        return [stated]
    return [each[head.name][LANDMARKS.index(landmark)] for each in exports() if head.name in each]


def _require_in_frame(row: Row, head: MeanHead, point: Point) -> None:
    if stated := re.fullmatch(r"(\d+)\s*x\s*(\d+)", fold(row.text("frame"))):
        if "x".join(stated.groups()) != _frame(head):
            raise InputError(
                f"{row.place}: the point is for frames of {stated[0]}, and those of {head.name} "
                f"are {_frame(head)}; give x and y in its own pixels, and clear the frame column"
            )
    elif np.abs(np.divide((point.x, point.y), head.image.shape[::-1]) - 0.5).max() > 0.5 + _MARGIN:
        raise _outside(row, head, f"; if it is meant, put {_frame(head)} in a column named frame")


def _outside(row: Row, head: MeanHead, or_else: str = "") -> InputError:
    height, width = head.image.shape
    return InputError(
        f"{row.place}: ({row.text('x')}, {row.text('y')}) is not in the {width} x {height} "
        f"frame of {head.name}; give both x and y, in its own pixels{or_else}"
    )


def _frame(head: MeanHead) -> str:
    height, width = head.image.shape
    return f"{width}x{height}"


def _choice[Word: str](row: Row, column: str, choices: Sequence[Word]) -> Word:
    written = re.sub(r"[\s-]+", "_", fold(row.text(column)))
    if written not in choices:
        raise InputError(
            f"{row.place}: unknown {column} {row.text(column)!r}; use {', '.join(choices)}"
        )
    return choices[choices.index(written)]
