"""A folder of numbered pictures, one for each frame."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.frame_clock import numbered_ticks
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.roles import TIFF
from mri_inv.corpus.sources import PICTURES, children, fold, reading, suffix
from mri_inv.corpus.stack import Stack
from mri_inv.corpus.tiff import read_tiff

_FEWEST = 3
_NUMBER = re.compile(r"\d+")
_GREY_MODES = ("L", "I", "I;16", "I;16B", "F")


def numbered_pictures(entries: list[Source]) -> list[list[Source]]:
    """The sets of pictures whose names differ only in their numbers, the largest first."""
    sets = defaultdict(list)
    for entry in entries:
        if suffix(entry) in PICTURES and _NUMBER.search(entry.stem):
            sets[_NUMBER.sub("#", fold(entry.stem)), suffix(entry)].append(entry)
    return sorted((each for each in sets.values() if len(each) >= _FEWEST), key=len, reverse=True)


def read_pictures(folder: Source) -> Stack:
    entries = children(folder)
    numbers, files = _in_order(folder, numbered_pictures(entries))
    ticks = numbered_ticks(folder, numbers)
    first = _read_picture(files[0])
    check_bytes(folder, len(files) * first.frames.nbytes)
    frames = np.empty((len(files), *first.frames.shape[1:]), first.frames.dtype)
    for at, file in enumerate(files):
        (picture,) = _read_picture(file).frames
        if (picture.shape, picture.dtype) != (frames.shape[1:], frames.dtype):
            raise InputError(
                f"{file}: its size or bit depth is not that of {files[0].name}; "
                "export all the pictures alike"
            )
        frames[at] = picture
    names = {file.name for file in files}
    others = [e.name for e in entries if suffix(e) in PICTURES and e.name not in names]
    notes = [f"pictures not named like {files[0].name} are left out, such as {e}" for e in others]
    return replace(first, frames=frames, ticks=ticks, notes=tuple(notes[:1]))


def _in_order(folder: Source, sets: list[list[Source]]) -> tuple[list[int], list[Source]]:
    """The frames' numbers and files. The frame number is the one number that changes."""
    if not sets:
        raise InputError(
            f"{folder}: it holds neither DICOM images nor numbered pictures; "
            "name the frames like 0001.png, 0002.png and so on"
        )
    files = sets[0]
    columns = zip(*(map(int, _NUMBER.findall(file.stem)) for file in files), strict=True)
    changing = [column for column in columns if len(set(column)) > 1]
    if len(sets) > 1 and 2 * len(sets[1]) > len(files):
        raise InputError(
            f"{folder}: {files[0].name} and {sets[1][0].name} begin two sets of pictures; "
            "give each recording or slice a folder of its own"
        )
    if len(changing) != 1:
        raise InputError(
            f"{folder}: names from {files[0].name} to {files[-1].name} do not differ in just one "
            "number; give each recording or slice a folder of its own, and number its frames"
        )
    order = np.argsort(changing[0])
    return [changing[0][at] for at in order], [files[at] for at in order]


def _read_picture(source: Source) -> Stack:
    from PIL import Image, ImageOps

    with reading(source, "a picture"):
        if suffix(source) in TIFF:
            return read_tiff(source, single=True)
        with (
            source.open("rb") as file,
            Image.open(file, formats=("PNG", "JPEG", "BMP", "PPM")) as image,
        ):
            check_frame(source, image.height, image.width)
            shown = ImageOps.exif_transpose(image)
            grey = shown if shown.mode in _GREY_MODES else shown.convert("RGBA").getchannel("G")
            return Stack(np.asarray(grey)[None])
