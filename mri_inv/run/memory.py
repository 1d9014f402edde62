"""Refusing, before it starts, a fit that this computer's memory cannot hold."""

import math
from collections.abc import Sequence

import psutil

from mri_inv.core.errors import RunError
from mri_inv.core.recording import Part
from mri_inv.preprocessing.dataset import Dataset

_LIBRARIES = 0.7e9
_BYTES: dict[Part, int] = {"train": 1, "valid": 5, "test": 5}
"""The least that is held of each value: the frames once, and a prediction in float32."""


def require_memory(folds: Sequence[Dataset], models: int = 1) -> None:
    """It counts only what every model needs, so it refuses nothing that could have run."""
    target = folds[0].repaired.target
    per_second = math.prod(target.shape) * float(target.fps)

    def size(dataset: Dataset, part: Part) -> float:
        return _BYTES[part] * per_second * sum(e.end - e.start for e in dataset.split.of(part))

    tested = models * sum(size(each, "test") for each in folds)
    needed = _LIBRARIES + max(size(folds[0], "train"), size(folds[0], "valid") + tested)
    if needed > (total := psutil.virtual_memory().total):
        raise RunError(
            f"{folds[0].repaired.speaker.name}: this needs over {needed / 1e9:.1f} GB of memory, "
            f"and the computer has {total / 1e9:.1f}; give a smaller --crop, shrink the frames, or "
            "leave out recordings with --exclude"
        )
