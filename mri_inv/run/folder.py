"""Claiming an output folder: never a finished one, and never one that another process holds."""

import itertools
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mri_inv.core.errors import RunError
from mri_inv.core.progress import log
from mri_inv.run.manifest import Plan, read_record, write_record

RUNS = Path("runs")

_WORK = "unfinished"
"""Holds the plan and the checkpoints. It goes once the folder's last file is written."""
_LOCK = ".lock"


@dataclass(frozen=True)
class Claim:
    folder: Path

    @property
    def checkpoints(self) -> Path:
        return self.folder / _WORK / "stages"


def file_stem(*names: object) -> str:
    """Such as `f1-arch2`, with nothing in it that a file system minds."""
    return re.sub(r"\W+", "-", "-".join(map(str, names)).lower())


def refuse_if_taken(folder: Path, last_file: str) -> None:
    """Raise unless `folder` is new, empty, or holds unfinished work."""
    if (folder / last_file).exists():
        raise RunError(f"{folder}: a finished run is already there; give another --out")
    if folder.is_file() or (
        any(not entry.name.startswith(".") for entry in folder.glob("*"))
        and not (folder / _WORK).is_dir()
    ):
        raise RunError(f"{folder}: other files are already there; give a new folder as --out")


@contextmanager
def claim(out: Path | None, plan: Plan, last_file: str) -> Iterator[Claim]:
    """Hold `out` while the block writes it, ending with `last_file`.

    Without `out`, take the first folder under `runs/` that is free or has the same plan unfinished.
    """
    folder, lock = (out, _take(out, plan, last_file)) if out else _first_free(plan, last_file)
    try:
        yield Claim(folder)
        shutil.rmtree(folder / _WORK)
    finally:
        lock.release()
    with suppress(OSError):
        (folder / _LOCK).unlink()


def _first_free(plan: Plan, last_file: str) -> tuple[Path, FileLock]:
    stem = file_stem(plan.speaker, plan.model)
    for number in itertools.count(1):
        folder = RUNS / (stem if number == 1 else f"{stem}-{number}")
        with suppress(RunError):
            return folder, _take(folder, plan, last_file)
    raise AssertionError


def _take(folder: Path, plan: Plan, last_file: str) -> FileLock:
    refuse_if_taken(folder, last_file)
    (folder / _WORK).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise RunError(f"{folder}: another fit is writing there; give another --out") from None
    try:
        refuse_if_taken(folder, last_file)
        _adopt(folder, plan)
    except BaseException:
        lock.release()
        raise
    return lock


def _adopt(folder: Path, plan: Plan) -> None:
    saved = folder / _WORK / "plan.json"
    if not saved.exists():
        write_record(saved, plan)
    elif changes := plan.changes_from(read_record(saved, Plan)):
        raise RunError(
            f"{folder}: the unfinished run there differs in {', '.join(changes[:4])}; "
            "repeat its command, delete it, or give another --out"
        )
    else:
        log.info("Resuming the unfinished run in %s", folder)
