"""Refusing, before it starts, a fit that this computer's memory or disk cannot hold."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from mri_inv.core.errors import RunError
from mri_inv.core.files import cache_folder
from mri_inv.core.recording import Part
from mri_inv.preprocessing.dataset import Dataset

_LIBRARIES = 0.7e9
_SCORED_BYTES = 5
"""Of each value that is scored: the frame's, and a prediction in float32."""
_CURE = "give a smaller --crop, shrink the frames, or leave out recordings with --exclude"
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_room(folds: Sequence[Dataset], models: int = 1) -> None:
    """It counts only what every model needs, so it refuses nothing that could have run."""
    name, target = folds[0].repaired.speaker.name, folds[0].repaired.target
    per_second = math.prod(target.shape) * float(target.fps)

    def values(dataset: Dataset, part: Part) -> float:
        return per_second * sum(each.end - each.start for each in dataset.split.of(part))

    needed = _LIBRARIES + values(folds[0], "train")
    if needed > (total := min([psutil.virtual_memory().total, *_group_limits()])):
        raise RunError(
            f"{name}: this needs over {needed / 1e9:.1f} GB of memory, and can have "
            f"{total / 1e9:.1f}; {_CURE}"
        )
    needed = _SCORED_BYTES * models * sum(values(each, "test") for each in folds)
    folder = cache_folder().absolute()
    nearest = next(filter(Path.exists, (folder, *folder.parents)))
    if needed > (free := shutil.disk_usage(nearest).free):
        raise RunError(
            f"{name}: its predictions need over {needed / 1e9:.1f} GB in {folder}, where "
            f"{free / 1e9:.1f} are free; set MRI_INV_CACHE to a folder on a larger disk, or {_CURE}"
        )


def _group_limits() -> Iterator[int]:
    """What Linux allows a container or a cluster's job: the limits of its control groups."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    files = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    for _, controller, group in (line.split(":", 2) for line in lines):
        own = Path(group.lstrip("/"))
        for each in (own, *own.parents) if controller in files else ():
            with suppress(OSError, ValueError):  # Without a limit there is no file, or "max".
                yield int((_GROUPS / controller / each / files[controller]).read_text())
