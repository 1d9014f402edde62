"""Writing files so that a kill or a full disk never leaves half of one.

Whether a file may be written at all is decided in `outputs`.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from mri_inv.core.errors import MriInvError

_HIDDEN = ".mri-inv-"


def cache_folder() -> Path:
    """`MRI_INV_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("MRI_INV_CACHE") or platformdirs.user_cache_dir("mri-inv"))


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden path of the same name to write to, which becomes `path` if all goes well."""
    with drafts(path.parent, path) as hidden:
        partial = hidden / path.name
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def drafts(folder: Path, purpose: Path) -> Iterator[Path]:
    """A hidden folder inside `folder` for the while, in which to prepare `purpose`.

    Errors name files as they were going to be called, and `purpose` if they name none.
    """
    lock = lock_path(folder, uuid.uuid4().hex)
    hidden = lock.with_suffix(".part")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            hidden.mkdir()
            yield hidden
    except MriInvError as error:
        error.args = (str(error).replace(f"{hidden.name}{os.sep}", ""),)
        raise
    except OSError as error:
        name = str(error.filename or lock).replace(f"{hidden.name}{os.sep}", "")
        name = str(purpose) if lock.stem in name else name
        raise OSError(error.errno, error.strerror or str(error), name) from error
    finally:
        _remove_drafts(lock)


def lock_path(folder: Path, name: str) -> Path:
    """A hidden file to lock, which `remove_abandoned` clears away once nobody holds it."""
    return folder / f"{_HIDDEN}{name}.lock"


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts that killed processes left in `folder`. A live one holds its lock."""
    for lock in folder.glob(lock_path(folder, "[0-9a-f]" * 32).name):
        with suppress(OSError), FileLock(lock, blocking=False):
            _remove_drafts(lock)


def _remove_drafts(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(".part"), ignore_errors=True)
    with suppress(OSError):
        lock.unlink()
