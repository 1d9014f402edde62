"""The landmark file: versioned JSON that says who placed each point.

Entries belong to a recording's content, so one file serves every corpus with a speaker of that
name, and marks follow a recording that is moved or renamed.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import quote

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from mri_inv.core.data_folder import data_folder
from mri_inv.core.errors import InputError, RunError
from mri_inv.core.files import write_text
from mri_inv.core.progress import log
from mri_inv.landmarks.head import LANDMARKS, Landmark, MeanHead

VERSION = 1
CSV_SUFFIXES = (".csv", ".tsv", ".txt")

Placer = Literal["person", "proposal"]
PLACERS: tuple[Placer, ...] = get_args(Placer)
FARTHEST = 1e5
Coordinate = Annotated[float, Field(allow_inf_nan=False, gt=-FARTHEST, lt=FARTHEST)]


class Point(BaseModel, frozen=True):
    x: Coordinate
    y: Coordinate
    placed_by: Placer = "person"


Points = dict[Landmark, Point]


class Edit(BaseModel):
    """A person puts one landmark of one recording at `point`, or takes their mark back."""

    name: str
    digest: str
    landmark: Landmark
    point: Point | None
    replaces: list[Point | None]
    """What its maker takes the mark to be now. Any other is someone else's work, and stays."""


Outcome = Literal["saved", "same", "conflict", "unknown"]
"""An edit was saved, was made by someone else too, met another mark, or names no recording."""


class _Entry(BaseModel, extra="allow"):
    name: str
    digest: str
    points: Points


class _Header(BaseModel):
    format: Literal["mri-inv landmarks"]
    version: int


class _File(_Header, extra="allow"):
    recordings: list[_Entry]


def default_path(speaker_name: str) -> Path:
    """Where a speaker's landmarks are kept unless the user names a file."""
    return data_folder() / "landmarks" / f"{quote(speaker_name.casefold(), safe='')}.json"


def read_points(file: Path, heads: Sequence[MeanHead]) -> dict[str, Points]:
    """The saved points of each head, by name. A file that does not exist holds none."""
    entries = _load(file).recordings
    return {head.name: _points_of(head, entries) for head in heads}


def note_other_content(file: Path, heads: Sequence[MeanHead]) -> None:
    """Tell the user of marks that bear a head's name, but were made on other pictures."""
    marked = [each for each in _load(file).recordings if only_marks(each.points)]
    names, digests = {entry.name for entry in marked}, {entry.digest for entry in marked}
    if others := [head.name for head in heads if head.name in names and head.digest not in digests]:
        log.info(
            "%s: marks named like %d of these recordings (%s) were made on other pictures; "
            "they are kept, and not used",
            file,
            len(others),
            others[0],
        )


def only_marks(points: Points) -> Points:
    """The points that a person placed."""
    return {name: point for name, point in points.items() if point.placed_by == "person"}


def marks_of(points: Points) -> np.ndarray:
    """A person's points as `(5, 2)`, with NaN for the landmarks that nobody marked."""
    marked = {name: (p.x, p.y) for name, p in only_marks(points).items()}
    return np.array([marked.get(name, (np.nan, np.nan)) for name in LANDMARKS])


def save_points(
    file: Path, heads: Sequence[MeanHead], changes: Mapping[str, Mapping[Landmark, Point | None]]
) -> None:
    """Merge changes, by recording name, into the file as it is now. None removes a point.

    A proposal never replaces a person's point.
    """
    with _editing(file) as saved:
        _store(saved, heads, changes)


def save_edits(file: Path, heads: Sequence[MeanHead], edits: Sequence[Edit]) -> list[Outcome]:
    """Save each edit, in order, unless it would replace a mark that its maker has not seen."""
    digests = {head.name: head.digest for head in heads}
    outcomes: list[Outcome] = []
    changes: dict[str, dict[Landmark, Point | None]] = {head.name: {} for head in heads}
    with _editing(file) as saved:
        before = {head.name: only_marks(_points_of(head, saved.recordings)) for head in heads}
        for edit in edits:
            if digests.get(edit.name) != edit.digest:
                outcomes.append("unknown")
                continue
            now = changes[edit.name].get(edit.landmark, before[edit.name].get(edit.landmark))
            if now is None or now in edit.replaces:
                changes[edit.name][edit.landmark] = edit.point
                outcomes.append("saved")
            else:
                outcomes.append("same" if now == edit.point else "conflict")
        _store(saved, heads, {name: each for name, each in changes.items() if each})
    return outcomes


@contextmanager
def _editing(file: Path) -> Iterator[_File]:
    """The file's content, under a lock that all processes share; saved if the block changes it."""
    _load(file)  # so that no lock is left beside a file that is not ours
    target = file.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.mri-inv-lock"), timeout=30):
            saved = _load(file)
            before = saved.model_dump_json(indent=1)
            yield saved
            if (text := saved.model_dump_json(indent=1)) != before:
                write_text(target, text + "\n")
    except OSError as error:
        raise RunError(
            f"{file}: cannot be saved ({error.strerror or error}); "
            "make room, or give --file or MRI_INV_DATA a place that you can write to"
        ) from error


def _store(
    saved: _File, heads: Sequence[MeanHead], changes: Mapping[str, Mapping[Landmark, Point | None]]
) -> None:
    entries = {(entry.name, entry.digest): entry for entry in saved.recordings}
    for head in (head for head in heads if head.name in changes):
        points = _merge(_points_of(head, saved.recordings), changes[head.name])
        entry = entries.get((head.name, head.digest)) or _Entry(
            name=head.name, digest=head.digest, points={}
        )
        entries[head.name, head.digest] = entry.model_copy(update={"points": points})
    saved.recordings = list(entries.values())


def _merge(points: Points, changes: Mapping[Landmark, Point | None]) -> Points:
    marked = only_marks(points)
    merged = points | {
        name: point
        for name, point in changes.items()
        if not (point and point.placed_by == "proposal" and name in marked)
    }
    return {name: point for name in LANDMARKS if (point := merged.get(name))}


def _points_of(head: MeanHead, entries: Sequence[_Entry]) -> Points:
    """The points saved for this content: under the head's own name, else under its latest."""
    by_name = {entry.name: entry.points for entry in entries if entry.digest == head.digest}
    return by_name.get(head.name, next(reversed(by_name.values()), {}))


def _load(file: Path) -> _File:
    if file.suffix.lower() in CSV_SUFFIXES:
        raise InputError(
            f"{file}: a landmark file is JSON, so its name should end in .json; "
            "for a table, use --import or --export"
        )
    if not file.exists():
        return _File(format="mri-inv landmarks", version=VERSION, recordings=[])
    try:
        text = file.read_text(encoding="utf-8-sig")
        if (version := _Header.model_validate_json(text).version) > VERSION:
            raise InputError(
                f"{file}: landmark format version {version} is newer than version {VERSION}, "
                "which this mri-inv reads; upgrade mri-inv"
            )
        return _File.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
    except (OSError, UnicodeError) as error:
        cause = str(error)
    raise InputError(
        f"{file}: not readable as a landmark file ({cause}); "
        "mend it, move it away, or name another file"
    )
