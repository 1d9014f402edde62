"""The marking tool: a page that shows each mean image, and saves every change as it is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from aiohttp import web
from pydantic import BaseModel, TypeAdapter, ValidationError

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.landmarks.align import Alignment, Placement, place_heads, register_heads
from mri_inv.landmarks.file import (
    Point,
    Points,
    marks_of,
    note_other_content,
    read_points,
    save_points,
)
from mri_inv.landmarks.head import LANDMARKS, Head, Landmark
from mri_inv.landmarks.register import agreement
from mri_inv.landmarks.table import read_csv, summary, write_csv
from mri_inv.web.server import make_app, serve

_DECIMALS = 4


def serve_tool(
    speaker_name: str,
    heads: Sequence[Head],
    file: Path,
    *,
    port: int = 0,
    open_browser: bool = True,
) -> None:
    """Serve the marking tool until Ctrl-C, saving to the landmark `file`."""
    app = make_tool(speaker_name, heads, file)
    note_other_content(file, heads)
    log.info("Marks are saved in %s", file)
    serve(app, f"Landmarks of {speaker_name}", port=port, open_browser=open_browser)


def import_csv(csv: Path, heads: Sequence[Head], file: Path) -> None:
    """Add the points of a table to the landmark `file`: all of them, or none if one is wrong."""
    log.info("%s: imported %s", csv, _import(csv, heads, file))


def export_csv(csv: Path, heads: Sequence[Head], file: Path) -> None:
    """Write a person's marks in the landmark `file`, and the proposals for the rest, as a table."""
    write_csv(csv, _Marking(heads, file).fit()[1])


def make_tool(speaker_name: str, heads: Sequence[Head], file: Path) -> web.Application:
    """The page and its routes."""
    marking = _Marking(heads, file)
    marking.save_proposals()

    async def state(_: web.Request, note: str = "") -> web.Response:
        return web.json_response({"speaker": speaker_name, "note": note, **marking.describe()})

    async def image(request: web.Request) -> web.Response:
        if (index := int(request.match_info["index"])) >= len(heads):
            raise web.HTTPNotFound
        return web.Response(body=heads[index].image.astype("<f4").tobytes())

    async def mark(request: web.Request) -> web.Response:
        save_points(file, heads, _changes(await request.read(), heads))
        marking.save_proposals()
        return await state(request)

    async def upload(request: web.Request) -> web.Response:
        with TemporaryDirectory() as folder:
            csv = Path(folder, "landmarks.csv")
            csv.write_bytes(await request.read())
            try:
                note = _import(csv, heads, file)
            except InputError as error:
                raise InputError(str(error).replace(str(csv), "The table")) from error
        marking.save_proposals()
        return await state(request, f"Imported {note}")

    async def download(_: web.Request) -> web.Response:
        with TemporaryDirectory() as folder:
            write_csv(csv := Path(folder, "landmarks.csv"), marking.fit()[1])
            return web.Response(body=csv.read_bytes(), content_type="text/csv")

    routes = [
        web.get("/state", state),
        web.get(r"/images/{index:\d{1,9}}", image),
        web.post("/marks", mark),
        web.post("/landmarks.csv", upload),
        web.get("/landmarks.csv", download),
    ]
    return make_app(Path(__file__).with_name("static"), routes)


class _Edit(BaseModel):
    """A person puts one landmark at x and y, or takes their mark back."""

    name: str
    digest: str
    landmark: Landmark
    point: Point | None


@dataclass
class _Marking:
    """Registers once, and reads the marks afresh each time, since another tool may add some."""

    heads: Sequence[Head]
    file: Path
    matches: dict[str, tuple[np.ndarray, float]] = field(default_factory=dict)

    @cached_property
    def registration(self) -> tuple[Head, dict[str, np.ndarray]]:
        return register_heads(self.heads)

    def fit(self) -> tuple[Alignment, dict[str, Points]]:
        """The alignment, and the points behind it."""
        saved = read_points(self.file, self.heads)
        marks = {name: marks_of(points) for name, points in saved.items()}
        alignment = place_heads(self.heads, marks, *self.registration)
        placed = {name: each.points for name, each in alignment.placements.items()}
        return alignment, {name: _points(marks[name], placed.get(name)) for name in marks}

    def save_proposals(self) -> None:
        proposals = {
            name: {mark: point for mark, point in points.items() if point.placed_by == "proposal"}
            for name, points in self.fit()[1].items()
        }
        save_points(self.file, self.heads, proposals)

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
            "reference": [head.name for head in self.heads].index(reference.name),
            "targets": dict(zip(LANDMARKS, alignment.targets.tolist(), strict=True)),
            "heads": heads,
        }

    def _describe_fit(
        self, head: Head, reference: Head, placement: Placement | None
    ) -> dict[str, Any] | None:
        if placement is None:
            return None
        matrix = placement.matrix
        if head.name not in self.matches or not np.allclose(self.matches[head.name][0], matrix):
            self.matches[head.name] = matrix, agreement(head, reference, matrix)
        return {
            "matrix": matrix.tolist(),
            "shift": placement.shift,
            "degrees": placement.degrees,
            "residual": placement.residual,
            "match": self.matches[head.name][1],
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


def _changes(body: bytes, heads: Sequence[Head]) -> dict[str, dict[Landmark, Point | None]]:
    try:
        edits = TypeAdapter(list[_Edit]).validate_json(body)
    except ValidationError as error:
        raise InputError(f"not a list of marks: {error.errors()[0]['msg']}") from error
    digests = {head.name: head.digest for head in heads}
    changes: dict[str, dict[Landmark, Point | None]] = {}
    for edit in edits:
        if digests.get(edit.name) != edit.digest:
            raise InputError(f"{edit.name}: the tool now shows other recordings; reload the page")
        changes.setdefault(edit.name, {})[edit.landmark] = edit.point
    return changes


def _import(csv: Path, heads: Sequence[Head], file: Path) -> str:
    """Import a table, and say what it held."""
    points = read_csv(csv, heads)
    save_points(file, heads, points)
    return summary(points, heads)
