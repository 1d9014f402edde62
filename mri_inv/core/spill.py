"""Rows that may be too many for memory, kept in a file that has no name and leaves no trace."""

import mmap
import os
import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np

_UNTRACKED: dict[str, Any] = {"trackfd": False} if os.name == "posix" else {}
"""Otherwise each map would count against the limit on open files, which is 256 on a Mac."""


class Spill:
    """Takes `(N, D)` rows part by part, and gives them back as one array."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._dtype: np.dtype | None = None
        self.rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, rows: np.ndarray) -> None:
        """The first rows decide the type of all."""
        if not self.rows:
            self._dtype = rows.dtype
        self._file.write(np.ascontiguousarray(rows, self._dtype).data)
        self.rows += len(rows)

    def array(self) -> np.ndarray:
        """It outlives the spill. The system reads its pages when needed, and may drop them."""
        self._file.flush()
        mapped = mmap.mmap(self._file.fileno(), 0, **_UNTRACKED)
        return np.frombuffer(mapped, self._dtype).reshape(self.rows, -1)
