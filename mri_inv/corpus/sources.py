"""Files that may lie on disk or inside a zip archive, handled alike."""

import errno
import hashlib
import shutil
import tempfile
import textwrap
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from mri_inv.core.errors import InputError, MriInvError
from mri_inv.core.recording import Source
from mri_inv.corpus.limits import MAX_TEXT_BYTES, check_bytes

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_MAX_COMPRESSION = 2000  # deflate cannot pass 1032
_HARMLESS_BYTES = 2**26
_LONGEST_CAUSE = 1000  # some libraries quote the file
_SYSTEM_CURES = {
    errno.EACCES: "get permission to read it",
    errno.EPERM: "get permission to read it",
    errno.EISDIR: "give a file, not a folder",
    errno.ENOSPC: "make room in the temporary folder, or unpack the zip",
    errno.EIO: "check the disk or network drive that it lies on",
}


def fold(name: str) -> str:
    """`name` as it is compared: without letter case, and with accents spelt one way."""
    return unicodedata.normalize("NFC", name).casefold()


def suffix(source: Source) -> str:
    """In lower case. That of compressed NIfTI has two parts."""
    return ".nii.gz" if source.name.lower().endswith(".nii.gz") else source.suffix.lower()


def stem(source: Source) -> str:
    return source.name[: len(source.name) - len(suffix(source))]


def parent(source: Source) -> Source:
    return cast(Source, source.parent)


def children(folder: Source) -> list[Source]:
    """What a folder holds, by name, without hidden files and those that systems leave behind."""
    entries: list[Source] = list(folder.iterdir())
    shown = (e for e in entries if not e.name.startswith(".") and fold(e.name) not in _CLUTTER)
    return sorted(shown, key=lambda entry: entry.name)


def byte_count(source: Source) -> int:
    if isinstance(source, zipfile.Path):
        return source.root.getinfo(source.at).file_size
    return source.stat().st_size


def check_claim(source: Source, size: int) -> None:
    """Refuse a header that promises `size` bytes, if that is too many or cannot be true."""
    if size > max(_MAX_COMPRESSION * byte_count(source), _HARMLESS_BYTES):
        raise InputError(
            f"{source}: its header claims {size:,} bytes, more than the file can hold; "
            "copy or export it again"
        )
    check_bytes(source, size)


def first_bytes(source: Source, count: int) -> bytes:
    with source.open("rb") as file:
        return file.read(count)


@contextmanager
def reading(source: Source, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a missing or damaged file into one line for the user."""
    try:
        if not source.exists():
            raise InputError(f"{source}: no such file; check the path")
        if source.is_file() and not byte_count(source):
            raise InputError(f"{source}: the file is empty; copy or export it again")
        yield
    except MriInvError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source}: not UTF-8 text; save it as UTF-8 (Excel: CSV UTF-8)"
        ) from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = textwrap.shorten(cause, _LONGEST_CAUSE, placeholder=" ...")
        raise InputError(f"{source}: cannot be read as {what} ({cause}); {_cure(error)}") from error


def _cure(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in _SYSTEM_CURES:
        return _SYSTEM_CURES[error.errno]
    if isinstance(error, ImportError):
        return "install mri-inv again, with the libraries that it needs"
    if isinstance(error, MemoryError):
        return "close other programs, or cut it into shorter recordings"
    if isinstance(error, EOFError | zipfile.BadZipFile | zlib.error):
        return "it is cut short or damaged, so copy or download it again"
    if "password required" in str(error) or "compression method" in str(error):
        return "unpack the zip with another program, and give --corpus the folder"
    return "check that it is whole and is what its suffix says, or convert it to another format"


@contextmanager
def on_disk(source: Source) -> Iterator[Path]:
    """An absolute path for a library to open. A file in a zip is unpacked for the while."""
    if isinstance(source, Path):
        yield source.absolute()
        return
    check_bytes(source, byte_count(source))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"unpacked{suffix(source)}"
        with source.open("rb") as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        yield path


def read_text(source: Source) -> str:
    with reading(source, "text"):
        check_bytes(source, byte_count(source), MAX_TEXT_BYTES)
        return source.read_text(encoding="utf-8-sig")


def content_digest(source: Source) -> str:
    """A hash of every byte of a file, or of a folder's files, wherever they lie."""
    if source.is_dir():
        with reading(source, "a folder"):
            files = [entry for entry in children(source) if entry.is_file()]
        parts = [content_digest(each) for each in files]
        if 2 * sum(suffix(each) in PICTURES for each in files) > len(files):
            parts += [each.name for each in files]  # numbered pictures get their times by name
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    digest = hashlib.sha256()
    with reading(source, "a file"), source.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
