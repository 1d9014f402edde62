"""The marking tool: a page that shows each mean image, and saves every change as it is made."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.core.recording import Problem
from mri_inv.landmarks.file import (
    Edit,
    note_other_content,
    only_marks,
    read_points,
    save_edits,
    save_points,
)
from mri_inv.landmarks.head import MeanHead
from mri_inv.landmarks.marking import Marking
from mri_inv.web.server import make_app, serve

_EDITS = TypeAdapter(list[Edit])


def serve_tool(
    speaker_name: str,
    heads: Sequence[MeanHead],
    file: Path,
    *,
    port: int = 0,
    open_browser: bool = True,
    problems: Sequence[Problem] = (),
) -> None:
    """Serve the marking tool until Ctrl-C, saving to the landmark `file`.

    `problems` say why recordings are not among the `heads`.
    """
    app = make_tool(speaker_name, heads, file, problems)
    _name_left_out(heads, problems)
    note_other_content(file, heads)
    log.info("Marks are saved in %s", file)
    serve(app, f"Landmarks of {speaker_name}", port=port, open_browser=open_browser)


def import_csv(csv: Path, heads: Sequence[MeanHead], file: Path) -> None:
    """Add the marks in a table to the landmark `file`: all of them, or none if one is wrong."""
    before = read_points(file, heads)
    table = Marking(heads, file).read_table(csv)
    save_points(file, heads, table.marks)
    table.report(csv, heads)
    replaced = sum(
        only_marks(before[name]).get(landmark, point) != point
        for name, marks in table.marks.items()
        for landmark, point in marks.items()
    )
    log.info("Imported into %s; earlier marks replaced: %d", file, replaced)


def export_csv(
    csv: Path, heads: Sequence[MeanHead], file: Path, *, problems: Sequence[Problem] = ()
) -> None:
    """Write a person's marks in the landmark `file`, and the proposals for the rest, as a table."""
    Marking(heads, file).write_table(csv)
    _name_left_out(heads, problems)


def make_tool(
    speaker_name: str, heads: Sequence[MeanHead], file: Path, problems: Sequence[Problem] = ()
) -> web.Application:
    """The page and its routes."""
    marking = Marking(heads, file)
    marking.save_proposals()
    images = {head.digest: head.image for head in heads}
    about = {"speaker": speaker_name, "leftOut": _left_out(heads, problems)}

    async def image(request: web.Request) -> web.Response:
        if (digest := request.match_info["digest"]) not in images:
            raise web.HTTPNotFound
        return web.Response(body=images[digest].astype("<f4").tobytes())

    async def mark(request: web.Request) -> web.Response:
        """Answers a list of edits, which may be empty, with their outcomes and the new state."""
        try:
            edits = _EDITS.validate_json(await request.read())
        except ValidationError as error:
            raise InputError(f"not a list of marks: {error.errors()[0]['msg']}") from error
        outcomes = save_edits(file, heads, edits) if edits else []
        if "saved" in outcomes:
            marking.save_proposals()
        return web.json_response({"outcomes": outcomes, "state": about | marking.describe()})

    async def upload(request: web.Request) -> web.Response:
        """Only reads the table. The page makes its marks as edits, which can be undone."""
        with TemporaryDirectory() as folder:
            csv = Path(folder, "landmarks.csv")
            csv.write_bytes(await request.read())
            try:
                table = marking.read_table(csv)
            except InputError as error:
                raise InputError(str(error).replace(str(csv), "The table")) from error
        marks = [
            {"name": head.name, "digest": head.digest, "landmark": landmark, "point": vars(point)}
            for head in heads
            for landmark, point in table.marks.get(head.name, {}).items()
        ]
        return web.json_response({"marks": marks, "summary": table.summary(heads)})

    async def download(_: web.Request) -> web.Response:
        with TemporaryDirectory() as folder:
            marking.write_table(csv := Path(folder, "landmarks.csv"))
            return web.Response(body=csv.read_bytes(), content_type="text/csv")

    routes = [
        web.get("/images/{digest}", image),
        web.post("/marks", mark),
        web.post("/landmarks.csv", upload),
        web.get("/landmarks.csv", download),
    ]
    return make_app(Path(__file__).with_name("static"), routes)


def _left_out(heads: Sequence[MeanHead], problems: Sequence[Problem]) -> list[str]:
    """One line for each: its last problem, since that is where reading it stopped."""
    shown = {head.name for head in heads}
    last = {each.recording: each for each in problems if each.outcome == "skipped"}
    return [str(problem) for name, problem in last.items() if name not in shown]


def _name_left_out(heads: Sequence[MeanHead], problems: Sequence[Problem]) -> None:
    for line in _left_out(heads, problems):
        log.warning("Left out %s", line)
