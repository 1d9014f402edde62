"""The landmark file: versioned JSON that says who placed each point.

Entries belong to a recording's content, so one file serves every corpus with a speaker of that
name, and marks follow a recording that is moved or renamed.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import quote

import numpy as np
import platformdirs
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.files import write_text
from mri_inv.core.progress import log
from mri_inv.landmarks.head import LANDMARKS, Head, Landmark

VERSION = 1

Placer = Literal["person", "proposal"]
PLACERS: tuple[Placer, ...] = get_args(Placer)
Coordinate = Annotated[float, Field(allow_inf_nan=False, gt=-1e5, lt=1e5)]


class Point(BaseModel, frozen=True):
    x: Coordinate
    y: Coordinate
    placed_by: Placer = "person"


Points = dict[Landmark, Point]


class _Entry(BaseModel):
    name: str
    digest: str
    points: Points


class _Header(BaseModel):
    format: Literal["mri-inv landmarks"]
    version: int


class _File(_Header):
    recordings: list[_Entry]


def default_path(speaker_name: str) -> Path:
    """Where a speaker's landmarks are kept: under `MRI_INV_DATA`, or the user's data folder."""
    folder = Path(os.environ.get("MRI_INV_DATA") or platformdirs.user_data_dir("mri-inv"))
    return folder / "landmarks" / f"{quote(speaker_name.casefold(), safe='')}.json"


def read_points(file: Path, heads: Sequence[Head]) -> dict[str, Points]:
    """The saved points of each head, by name. A file that does not exist holds none."""
    entries = _load(file).recordings
    return {head.name: _points_of(head, entries) for head in heads}


def note_other_content(file: Path, heads: Sequence[Head]) -> None:
    """Tell the user of marks that bear a head's name, but were made on other pictures."""
    marked = [each for each in _load(file).recordings if np.isfinite(marks_of(each.points)).any()]
    names, digests = {entry.name for entry in marked}, {entry.digest for entry in marked}
    if others := [head.name for head in heads if head.name in names and head.digest not in digests]:
        log.info(
            "%s: marks named like %d of these recordings (%s) were made on other pictures; "
            "they are kept, and not used",
            file,
            len(others),
            others[0],
        )


def marks_of(points: Points) -> np.ndarray:
    """A person's points as `(5, 2)`, with NaN for the landmarks that nobody marked."""
    marked = {name: (p.x, p.y) for name, p in points.items() if p.placed_by == "person"}
    return np.array([marked.get(name, (np.nan, np.nan)) for name in LANDMARKS])


def save_points(
    file: Path, heads: Sequence[Head], changes: Mapping[str, Mapping[Landmark, Point | None]]
) -> None:
    """Merge changes, by recording name, into the file as it is now. None removes a point.

    A proposal never replaces a person's point.
    """
    with _locked(file):
        saved = _load(file)
        entries = {(entry.name, entry.digest): entry for entry in saved.recordings}
        for head in (head for head in heads if head.name in changes):
            points = _merge(_points_of(head, saved.recordings), changes[head.name])
            entries[head.name, head.digest] = _Entry(
                name=head.name, digest=head.digest, points=points
            )
        saved.recordings = list(entries.values())
        write_text(file, saved.model_dump_json(indent=1) + "\n")


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=30):
            yield
    except OSError as error:
        raise RunError(
            f"{file}: cannot be saved ({error.strerror or error}); "
            "make room, or set MRI_INV_DATA to a folder that you can write to"
        ) from error


def _merge(points: Points, changes: Mapping[Landmark, Point | None]) -> Points:
    marked = {name for name, point in points.items() if point.placed_by == "person"}
    merged = points | {
        name: point
        for name, point in changes.items()
        if not (point and point.placed_by == "proposal" and name in marked)
    }
    return {name: point for name in LANDMARKS if (point := merged.get(name))}


def _points_of(head: Head, entries: Sequence[_Entry]) -> Points:
    """The points saved for this content: under the head's own name, else under its latest."""
    by_name = {entry.name: entry.points for entry in entries if entry.digest == head.digest}
    return by_name.get(head.name, next(reversed(by_name.values()), {}))


def _load(file: Path) -> _File:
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
    raise InputError(f"{file}: not readable as a landmark file ({cause}); mend it or move it away")
