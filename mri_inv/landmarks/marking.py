"""A speaker's landmarks while they are being marked: the fit under the marks as they now stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mri_inv.landmarks.align import Alignment, Placement, place_heads, register_heads
from mri_inv.landmarks.file import Point, Points, marks_of, read_points, save_points
from mri_inv.landmarks.head import LANDMARKS, MeanHead
from mri_inv.landmarks.register import agreement
from mri_inv.landmarks.table import MarkTable, read_csv, write_csv

_DECIMALS = 4


@dataclass
class Marking:
    """Registers once, and reads the marks afresh each time, since another tool may add some."""

    heads: Sequence[MeanHead]
    file: Path
    _matches: dict[str, tuple[np.ndarray, float]] = field(default_factory=dict)

    def fit(self) -> tuple[Alignment, dict[str, Points]]:
        """The alignment, and the points behind it."""
        saved = read_points(self.file, self.heads)
        marks = {name: marks_of(points) for name, points in saved.items()}
        alignment = self._place(marks)
        placed = alignment.points
        return alignment, {name: _points(marks[name], placed.get(name)) for name in marks}

    def save_proposals(self) -> None:
        proposals = {
            name: {mark: point for mark, point in points.items() if point.placed_by == "proposal"}
            for name, points in self.fit()[1].items()
        }
        save_points(self.file, self.heads, proposals)

    def read_table(self, csv: Path) -> MarkTable:
        """The marks in a table, which may have been exported under its own marks or the file's."""
        return read_csv(
            csv, self.heads, lambda marks: [self._place(marks).points, self.fit()[0].points]
        )

    def write_table(self, csv: Path) -> None:
        write_csv(csv, self.heads, self.fit()[1])

    def describe(self) -> dict[str, Any]:
        """All that the page shows. A head that could not be placed starts from the reference."""
        alignment, points = self.fit()
        reference = alignment.reference
        start = _points(marks_of({}), alignment.targets)
        heads = [
            {
                "name": head.name,
                "digest": head.digest,
                "size": head.image.shape[::-1],
                "points": {name: vars(each) for name, each in (start | points[head.name]).items()},
                "fit": self._describe_fit(head, reference, alignment.placements.get(head.name)),
                "problems": [p.message for p in alignment.problems if p.recording == head.name],
            }
            for head in self.heads
        ]
        return {
            "file": str(self.file),
            "reference": reference.name,
            "targets": dict(zip(LANDMARKS, alignment.targets.tolist(), strict=True)),
            "heads": heads,
        }

    @cached_property
    def _registration(self) -> tuple[MeanHead, dict[str, np.ndarray]]:
        return register_heads(self.heads)

    def _place(self, marks: Mapping[str, np.ndarray]) -> Alignment:
        return place_heads(self.heads, marks, *self._registration, match=self._match)

    def _match(self, head: MeanHead, reference: MeanHead, matrix: np.ndarray) -> float:
        if head.name not in self._matches or not np.allclose(self._matches[head.name][0], matrix):
            self._matches[head.name] = matrix, agreement(head, reference, matrix)
        return self._matches[head.name][1]

    def _describe_fit(
        self, head: MeanHead, reference: MeanHead, placement: Placement | None
    ) -> dict[str, Any] | None:
        if placement is None:
            return None
        return {
            "matrix": placement.matrix.tolist(),
            "shift": placement.shift,
            "degrees": placement.degrees,
            "residual": placement.residual,
            "match": self._match(head, reference, placement.matrix),
        }


def _points(marks: np.ndarray, proposals: np.ndarray | None) -> Points:
    points: Points = {}
    for row, name in enumerate(LANDMARKS):
        if np.isfinite(marks[row]).all():
            points[name] = Point(x=marks[row, 0], y=marks[row, 1])
        elif proposals is not None:
            x, y = proposals[row].round(_DECIMALS)
            points[name] = Point(x=x, y=y, placed_by="proposal")
    return points
