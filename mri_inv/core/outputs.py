"""The one owner of outputs: it replaces or deletes only what it wrote, and refuses the rest.

Each file is recorded by its name and a digest of its content, so one that the user has added or
edited is never taken for ours. An `OutputFolder` keeps the record in its mark. That of an
`OutputFile` is in the user's data folder, so that nothing else appears beside it.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from mri_inv.core.data_folder import data_folder
from mri_inv.core.errors import RunError
from mri_inv.core.files import cache_folder, drafts, remove_abandoned

MARK = ".written-by-mri-inv"
"""Its first line is the kind of folder, and each other line a digest and a file's name."""
LOCK = ".mri-inv.lock"

Protected = Callable[[Path], Path | None]
"""Gives the folder of recordings that a path lies in, if any."""


@dataclass(frozen=True)
class OutputFile:
    """A file that lies among the user's own, such as an export."""

    path: Path
    kind: str
    """It replaces only a file of the same kind."""
    protected: Protected
    overwrite: bool | None = None
    """None where the user has no such choice, and it is never replaced."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", _direct(self.path))

    def check(self) -> None:
        """Raise unless the file may be written."""
        path = self.path
        _check_place(path, path.parent, self.protected)
        if not os.path.lexists(path):
            return
        if not (_is_plain(path) and (not path.stat().st_size or was_written(path, self.kind))):
            raise RunError(
                f"{path}: it is already there, and is no unchanged {self.kind} of mri-inv's; "
                "give another name, or move it away"
            )
        if not self.overwrite:
            choice = "" if self.overwrite is None else ", or --overwrite"
            raise RunError(f"{path}: it is already there; give another name{choice}")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a hidden path of the same name, which becomes the file if all goes well."""
        self.check()
        remove_abandoned(self.path.parent)
        with drafts(self.path.parent, self.path) as hidden:
            draft = hidden / self.path.name
            yield draft
            self.check()
            for record in _file_records():
                with suppress(OSError):  # Unrecorded, the file is merely never replaced.
                    if not self.protected(record):
                        _append(record, _file_line(draft, self.kind))
                        break
            draft.replace(self.path)


@dataclass(frozen=True)
class OutputFolder:
    """A folder that mri-inv fills, such as a run."""

    path: Path
    kind: str
    last: str | None = None
    """What is written last, if the folder is then finished and never written again."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", _direct(self.path))

    def check(
        self, protected: Protected, names: Collection[str] = (), *, afresh: bool = False
    ) -> None:
        """Raise unless the folder is new, empty, or ours with room for `names`.

        With `afresh`, all that was written there before must be unchanged too.
        """
        path = self.path
        _check_place(path, path, protected)
        if self.last and (path / self.last).exists():
            raise RunError(
                f"{path}: a finished {self.kind} is already there; give a new or empty folder"
            )
        if (kind := kind_of(path)) not in (self.kind, None):
            raise RunError(f"{path}: a {kind} is already there; give a new or empty folder")
        if kind is None and not self.is_empty():
            raise RunError(f"{path}: other files are already there; give a new or empty folder")
        self._check_replaceable([path / name for name in names])
        self._check_replaceable(self.recorded() if afresh else [])

    def is_empty(self) -> bool:
        """Hidden files, such as those that systems leave behind, do not count."""
        return not any(self.path.glob("[!.]*"))

    @contextmanager
    def held(self, protected: Protected, names: Collection[str] = ()) -> Iterator[None]:
        """Check and mark the folder, and keep other processes out of it for the while."""
        self.check(protected, names)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise RunError(
                f"{self.path}: another {self.kind} is being written there; give another folder"
            ) from None
        try:
            self.check(protected, names)
            self.mark()
            remove_abandoned(self.path)
            yield
        finally:
            if self.is_empty():
                (self.path / MARK).unlink(missing_ok=True)
            lock.release()
            with suppress(OSError):
                (self.path / LOCK).unlink()

    def mark(self) -> None:
        if kind_of(self.path) is None:
            _append(self.path / MARK, self.kind)

    @contextmanager
    def writing(self, *, afresh: bool = False) -> Iterator[Path]:
        """Yield a hidden folder, whose files are recorded and moved in if all goes well.

        With `afresh`, all that was written before is deleted first, so none of it can contradict
        the new files. Nothing changes if that would take a file that is not ours.
        """
        with drafts(self.path, self.path) as hidden:
            yield hidden
            files = [each for each in hidden.rglob("*") if each.is_file()]
            self._check_replaceable([self.path / each.relative_to(hidden) for each in files])
            if afresh:
                self._check_replaceable(self.recorded())
                self.remove()
            _append(self.path / MARK, *(_line(each, hidden) for each in files))
            _move_into(self.path, hidden, self.last)

    def record(self, draft: Path) -> None:
        """Record a file that is about to be moved directly into the folder."""
        self.mark()
        _append(self.path / MARK, _line(draft, draft.parent))

    def recorded(self) -> list[Path]:
        """The files that bear a name that we wrote, whether or not they are unchanged."""
        names = {line.partition(" ")[2] for line in _lines(self.path / MARK)}
        found = (Path(top, name) for top, _, files in os.walk(self.path) for name in files)
        return [each for each in found if _name(each, self.path) in names]

    def remove(self, part: str = "") -> None:
        """Delete our unchanged files under `part`, and the subfolders that this leaves empty."""
        self.remove_files(
            [each for each in self.recorded() if each.is_relative_to(self.path / part)]
        )

    def remove_files(self, files: Collection[Path]) -> None:
        """The same for these files."""
        lines = set(_lines(self.path / MARK))
        for file in files:
            with suppress(FileNotFoundError):
                if not self._is_ours(file, lines):
                    continue
                file.unlink()
                with suppress(OSError):
                    for parent in file.relative_to(self.path).parents[:-1]:
                        (self.path / parent).rmdir()

    def dissolve(self) -> None:
        """Delete all that is ours, and the folder too unless the user has files in it."""
        if kind_of(self.path) == self.kind:
            self.remove()
            remove_abandoned(self.path)
            (self.path / MARK).unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()

    def _is_ours(self, file: Path, lines: Collection[str]) -> bool:
        return _is_plain(file) and _line(file, self.path) in lines

    def _check_replaceable(self, files: Collection[Path]) -> None:
        lines = set(_lines(self.path / MARK))
        for file in files:
            above = (self.path / each for each in file.relative_to(self.path).parents[:-1])
            blocking = [each for each in above if each.is_symlink() or each.is_file()]
            if os.path.lexists(file) and not self._is_ours(file, lines):
                blocking.append(file)
            if blocking:
                raise RunError(
                    f"{blocking[0]}: it is not as mri-inv wrote it, so it is kept; "
                    "move it away, or give another folder"
                )


def kind_of(folder: Path) -> str | None:
    """What mri-inv made `folder` for, if it did."""
    with suppress(OSError), (folder / MARK).open(encoding="ascii", errors="replace") as mark:
        return mark.readline().strip() or None
    return None


def was_written(file: Path, kind: str) -> bool:
    """Whether `file` is an unchanged `OutputFile` of this kind."""
    line = _file_line(file, kind)
    return any(line in _lines(record) for record in _file_records())


def keep_out(path: Path, protected: Protected, cure: str = "give a place outside it") -> None:
    """Raise if `path` lies in a corpus."""
    if corpus := protected(path):
        raise RunError(f"{path}: nothing is written among the recordings in {corpus}; {cure}")


def check_data_folder(protected: Protected) -> None:
    keep_out(data_folder(), protected, "set MRI_INV_DATA to a folder outside it")


def _check_place(path: Path, folder: Path, protected: Protected) -> None:
    """Raise if `path` lies in a corpus, or `folder` can be neither written nor made."""
    keep_out(path, protected)
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise RunError(f"{nearest}: it is no folder; give a new or empty folder instead")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise RunError(f"{path}: you may not write in {nearest.absolute()}; give another place")


def _direct(path: Path) -> Path:
    """`path` without a detour through a folder that would have to be made, as in `new/../x`."""
    if ".." not in path.parts or path.parent.is_dir():
        return path
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def _move_into(folder: Path, source: Path, last: str | None) -> None:
    """A new subfolder appears in one step."""
    for entry in sorted(source.iterdir(), key=lambda each: each.name == last):
        if (folder / entry.name).is_dir():
            _move_into(folder / entry.name, entry, None)
        else:
            entry.replace(folder / entry.name)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _file_records() -> list[Path]:
    """The second serves where the home folder is read-only."""
    return [folder / "mri-inv-outputs.txt" for folder in (data_folder(), cache_folder())]


def _file_line(file: Path, kind: str) -> str:
    """Hashed, so that the record keeps no names."""
    return hashlib.sha256(f"{kind} {_line(file, file.parent)}".encode()).hexdigest()


def _line(file: Path, folder: Path) -> str:
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()} {_name(file, folder)}"


def _name(file: Path, folder: Path) -> str:
    return quote(os.fsencode(file.relative_to(folder).as_posix()))


def _lines(record: Path) -> list[str]:
    with suppress(OSError):
        return record.read_text(encoding="ascii", errors="replace").splitlines()
    return []


def _append(record: Path, *lines: str) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    with record.open("a", encoding="ascii") as file:
        file.write("".join(f"{line}\n" for line in lines))
