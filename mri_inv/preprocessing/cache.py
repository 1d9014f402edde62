"""Results kept on disk under a hash of all that they depend on."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from filelock import FileLock

from mri_inv.core.files import atomic_write, cache_folder, lock_path
from mri_inv.core.outputs import OutputFolder

Arrays = dict[str, np.ndarray]


def digest(*parts: object) -> str:
    """A hash of values whose `repr` shows them in full, which that of an array does not."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    """Any number of processes can share one: entries appear whole, and damaged ones are rebuilt."""

    folder: Path = field(default_factory=lambda: cache_folder().absolute() / "entries")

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
        try:
            # The archive's own checksums tell a damaged entry.
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as entry:
                return dict(entry)
        except Exception:  # Damage surfaces as any of a dozen errors, and all have one cure.
            return None

    def save(self, key: str, state: Arrays) -> None:
        with atomic_write(self._path(key)) as partial:
            with partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **state)
            self._output.record(partial)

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
    """A hash of the code that fills the cache, so that an upgrade is never served old results."""
    root = Path(__file__).parents[1]
    packages = ("core", "corpus", "features", "landmarks", "preprocessing")
    files = sorted(file for package in packages for file in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
