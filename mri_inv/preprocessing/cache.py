"""Results kept on disk under a hash of all that they depend on."""

import functools
import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import NonNegativeFloat

from mri_inv.core.conversion import converted
from mri_inv.core.digest import digest
from mri_inv.core.files import atomic_write, cache_folder, lock_path
from mri_inv.core.outputs import OutputFolder

Arrays = dict[str, np.ndarray]


_DEFAULT_GB = 10
_KEPT_SHARE = 0.8
_LIBRARIES = (
    *("av", "h5py", "imagecodecs", "librosa", "nibabel", "numpy", "opencv-python-headless"),
    *("pillow", "pydicom", "scikit-image", "scipy", "soundfile", "soxr", "tifffile", "torch"),
    "transformers",
)
_ROOM: dict[Path, float] = {}
"""How much more this process may add to each cache before it measures that again."""


def _size_limit() -> float:
    text = os.environ.get("MRI_INV_CACHE_GB") or _DEFAULT_GB
    return 1e9 * converted("MRI_INV_CACHE_GB", text, NonNegativeFloat)


@dataclass(frozen=True)
class Cache:
    """Any number of processes can share one: entries appear whole, and damaged ones are rebuilt."""

    folder: Path = field(default_factory=lambda: cache_folder().absolute() / "entries")
    limit: float = field(default_factory=_size_limit)
    """In bytes. Beyond it, the entries that were used longest ago are deleted."""

    def get(self, key: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives, or gave for the same `key`."""
        name = digest(*key)
        with self.hold(name):
            arrays = self.load(name)
            if arrays is None:
                arrays = compute()
                self.save(name, arrays)
        return arrays

    def hold(self, key: str) -> AbstractContextManager[object]:
        """Make other processes wait for this entry instead of computing it too."""
        return FileLock(lock_path(self.folder, self._path(key).stem))

    def load(self, key: str) -> Arrays | None:
        path = self._path(key)
        try:
            # The archive's own checksums tell a damaged entry.
            with path.open("rb") as file, np.load(file, allow_pickle=False) as entry:
                arrays = dict(entry)
        except Exception:  # Damage surfaces as any of a dozen errors, and all have one cure.
            return None
        with suppress(OSError):
            os.utime(path)
        return arrays

    def save(self, key: str, state: Arrays) -> None:
        with atomic_write(self._path(key)) as partial:
            with partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **state)
            self._output.record(partial)
            size = partial.stat().st_size
        _ROOM[self.folder] = _ROOM.get(self.folder, 0) - size
        if _ROOM[self.folder] < 0 and self.limit < math.inf:
            _ROOM[self.folder] = min(self.limit - self._trim(), self.limit * (1 - _KEPT_SHARE))

    def _trim(self) -> int:
        """Bring it well under its limit if it is over, and return its size."""
        entries = []
        for path in self._output.recorded():
            with suppress(OSError):  # another process may be trimming too
                entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        entries.sort(reverse=True)
        totals = np.cumsum([0, *(size for _, size, _ in entries)])
        if totals[-1] <= self.limit:
            return int(totals[-1])
        kept = int(np.searchsorted(totals, _KEPT_SHARE * self.limit, side="right")) - 1
        self._output.remove_files([path for *_, path in entries[kept:]])
        return int(totals[kept])

    def size(self) -> int:
        """Bytes on disk."""
        return sum(entry.stat().st_size for entry in self._output.recorded())

    def clear(self) -> None:
        """Delete the entries, and nothing else that lies among them."""
        self._output.dissolve()

    @property
    def _output(self) -> OutputFolder:
        return OutputFolder(self.folder, "cache")

    def _path(self, key: str) -> Path:
        return self.folder / f"{digest(key, _code_digest())}.npz"


@functools.cache
def _code_digest() -> str:
    """A hash of the code and libraries that fill the cache, so that no upgrade gets old results."""
    root = Path(__file__).parents[1]
    packages = ("core", "corpus", "features", "landmarks", "preprocessing")
    files = sorted(file for package in packages for file in (root / package).rglob("*.py"))
    return digest([file.read_bytes() for file in files], list(map(_version, _LIBRARIES)))


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None
