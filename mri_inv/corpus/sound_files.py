"""The sounds that a user names for predicting: files and folders, and the labels beside them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from mri_inv.core.errors import InputError
from mri_inv.core.outputs import kind_of, was_written
from mri_inv.core.progress import log
from mri_inv.core.recording import Label
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.protection import DOWNLOAD, EXPORT, SIMULATION
from mri_inv.corpus.roles import AUDIO, LABELS, VIDEO
from mri_inv.corpus.sources import children, fold, stem, suffix


def sound_files(paths: Sequence[Path]) -> dict[str, Path]:
    """By their paths from the folder that holds them all. A folder is searched at any depth."""
    found = [file for each in paths for file in (_within(each) if each.is_dir() else [each])]
    holders = (os.path.abspath(each if each.is_dir() else each.parent) for each in paths)  # noqa: PTH100
    top = os.path.commonpath(list(holders))
    names = (os.fsencode(Path(os.path.relpath(each, top)).as_posix()) for each in found)
    return dict(zip((each.decode(errors="backslashreplace") for each in names), found, strict=True))


def labels_beside(audio: Path) -> tuple[Label, ...]:
    """Those in a file of its name. An unedited export is only a guess, and may be old."""
    # By bare names first, since this is asked of each of thousands of files in a folder.
    name, names = fold(stem(audio)), sorted(os.listdir(audio.parent))  # noqa: PTH208
    alike = (audio.with_name(each) for each in names if fold(each).startswith(name))
    own = [each for each in alike if suffix(each) in LABELS and fold(stem(each)) == name]
    for path in sorted(own, key=lambda each: LABELS.index(suffix(each))):
        try:
            if not was_written(path, EXPORT) and (labels := read_labels(path, audio)):
                return labels
        except InputError as error:
            log.warning("%s is tabled without its labels: %s", audio, error)
    return ()


def _within(folder: Path) -> list[Path]:
    """A video counts unless there is a sound file of its name, or mri-inv exported it."""
    files = list(_walked(folder, set()))
    sounds = [each for each in files if suffix(each) in AUDIO]
    names = {fold(stem(each)) for each in sounds}
    videos = (each for each in files if suffix(each) in VIDEO and fold(stem(each)) not in names)
    if not (found := [*sounds, *(each for each in videos if not was_written(each, EXPORT))]):
        raise InputError(f"{folder}: it holds no audio or video file; give another folder")
    return sorted(found)


def _walked(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Without runs and reports. A folder that links lead to is searched once."""
    seen.add(folder.resolve())
    for entry in _listed(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in seen and kind_of(entry) in (None, SIMULATION, DOWNLOAD):
            yield from _walked(entry, seen)


def _listed(folder: Path) -> list[Path]:
    return cast(list[Path], children(folder))
