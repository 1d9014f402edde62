"""MRI frames from any kind of file, upright, with square pixels, and each at its own time."""

from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Movie, Problem, Recording, Source
from mri_inv.corpus.arrays import read_array
from mri_inv.corpus.geometry import with_square_pixels
from mri_inv.corpus.limits import check_bytes, check_frame, check_rate, check_seconds
from mri_inv.corpus.nifti import read_nifti
from mri_inv.corpus.pictures import read_pictures
from mri_inv.corpus.roles import NIFTI, STACK, TIFF, VIDEO, is_dicom
from mri_inv.corpus.sources import children, reading, suffix
from mri_inv.corpus.stack import Stack
from mri_inv.corpus.tiff import read_tiff
from mri_inv.corpus.unread import cure_for
from mri_inv.corpus.video import read_video


def read_movie(recording: Recording) -> Movie:
    """All frames of a recording, at `recording.fps` if that is set and else at the file's rate."""
    source = recording.movement
    with reading(source, "a video" if suffix(source) in VIDEO else "an image stack"):
        stack = _read_stack(source)
    check_frame(source, *stack.frames.shape[1:])
    if stack.frames.dtype.kind == "f" and not np.isfinite(stack.frames).all():
        raise InputError(f"{source}: some pixels are NaN or infinite; set them to 0")
    fps = recording.fps or stack.fps
    if not fps:
        raise InputError(f"{source}: it does not give its frame rate; pass --fps")
    check_rate(source, float(fps))
    stack = with_square_pixels(source, stack)
    frames, missing = _in_time(source, stack, fps)
    repairs = [*stack.repairs, *([_held(missing, fps)] if missing else [])]
    problems = [Problem(recording.name, each, "repaired") for each in repairs]
    problems += [Problem(recording.name, each) for each in stack.notes]
    frames = np.ascontiguousarray(frames, frames.dtype.newbyteorder("="))
    return Movie(frames, fps, stack.pixel_mm, missing, tuple(problems))


def _read_stack(source: Source) -> Stack:
    if suffix(source) in VIDEO and source.is_file():
        return read_video(source)
    if any(map(is_dicom, children(source) if source.is_dir() else [source])):
        from mri_inv.corpus.dicom import read_dicom

        return read_dicom(source)
    if source.is_dir():
        return read_pictures(source)
    if suffix(source) in TIFF:
        return read_tiff(source)
    if suffix(source) in NIFTI:
        return read_nifti(source)
    if suffix(source) in STACK:
        return read_array(source)
    raise InputError(f"{source}: not a known kind of video or image stack; {cure_for(source)}")


def _in_time(source: Source, stack: Stack, fps: Fraction) -> tuple[np.ndarray, tuple[int, ...]]:
    """A frame for every tick, and the ticks at which the picture before had to be held."""
    frames = stack.frames
    ticks = np.arange(len(frames)) if stack.ticks is None else stack.ticks
    count = int(ticks[-1]) + 1
    check_seconds(source, float(count / fps))
    if np.array_equal(ticks, np.arange(len(frames))):
        return frames, ()
    check_bytes(source, count * frames[0].nbytes)
    wanted = np.arange(count)
    shown = np.searchsorted(ticks, wanted, "right") - 1
    return frames[shown], tuple(wanted[ticks[shown] != wanted].tolist())


def _held(missing: tuple[int, ...], fps: Fraction) -> str:
    what = (
        "1 frame is missing," if len(missing) == 1 else f"{len(missing)} frames are missing, first"
    )
    return f"{what} at {float(missing[0] / fps):.2f} s; the picture is held, so the rest keep time"
