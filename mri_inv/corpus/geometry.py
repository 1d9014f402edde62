"""Which slice to read, which way is up, and square pixels.

Places and directions are in DICOM's axes, in mm: x to the speaker's left, y backward and z up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.stack import Stack

_SAGITTAL_COSINE = np.cos(np.radians(30))
_SQUARE_ENOUGH = 0.01
_DOWN_AND_BACK = np.array([[0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class SlicePlane:
    """Where a slice lies in the head."""

    axes: np.ndarray
    """`(2, 3)` unit vectors: down the stored picture, and along it to the right."""
    centre: np.ndarray

    @property
    def is_sagittal(self) -> bool:
        return bool(abs(np.cross(*self.axes)[0]) > _SAGITTAL_COSINE)


def midsagittal(source: Source, planes: Sequence[SlicePlane | None]) -> int:
    """The index of the only slice, or the only sagittal one, or the middle of a centred stack."""
    if len(planes) == 1:
        return 0
    across = {at: plane.centre[0] for at, plane in enumerate(planes) if plane and plane.is_sagittal}
    if all(planes) and len(across) % 2:
        middle = sorted(across, key=across.__getitem__)[len(across) // 2]
        if all(abs(across[middle]) < abs(x) for at, x in across.items() if at != middle):
            return middle
    raise InputError(
        f"{source}: it holds {len(planes)} slices, and does not say which is midsagittal; "
        "export that slice alone"
    )


def upright(stack: Stack, plane: SlicePlane | None, slices: int = 1) -> Stack:
    """A sagittal slice with the top of the head up and the face to the left."""
    if slices > 1:
        stack = replace(stack, notes=(*stack.notes, f"the midsagittal of {slices} slices is read"))
    if plane is None:
        return stack
    if not plane.is_sagittal:
        note = "its header does not give a sagittal slice, so it is read as it is stored"
        return replace(stack, notes=(*stack.notes, note))
    return turned(stack, plane.axes @ _DOWN_AND_BACK.T)


def turned(stack: Stack, axes: np.ndarray) -> Stack:
    """`stack` in the nearest quarter turn or mirror image to what its file asks for.

    The rows of `axes` say where the stored picture's down and right belong, as (down, right).
    """
    frames = stack.frames
    if abs(axes[0, 1]) > abs(axes[0, 0]):
        frames, axes = frames.mT, axes[::-1]
        height = stack.pixel_mm and stack.pixel_mm * stack.aspect
        stack = replace(stack, pixel_mm=height, aspect=1 / stack.aspect)
    elif (axes.diagonal() >= 0).all():
        return stack
    frames = np.flip(frames, tuple(1 + np.flatnonzero(axes.diagonal() < 0)))
    repair = "the picture is turned or mirrored to stand as its header says"
    return replace(stack, frames=frames, repairs=(*stack.repairs, repair))


def is_square(aspect: float) -> bool:
    return abs(aspect - 1) < _SQUARE_ENOUGH


def with_square_pixels(source: Source, stack: Stack) -> Stack:
    """The coarser axis resampled to the pixel size of the finer, so that no detail is lost."""
    if is_square(stack.aspect):
        return stack
    import cv2

    count, height, width = stack.frames.shape
    height, width = round(height / min(stack.aspect, 1)), round(width * max(stack.aspect, 1))
    check_frame(source, height, width)
    dtype = stack.frames.dtype if stack.frames.dtype in (np.uint8, np.uint16) else np.dtype("f4")
    check_bytes(source, count * height * width * dtype.itemsize)
    frames = np.empty((count, height, width), dtype)
    for at, frame in enumerate(stack.frames):
        frames[at] = cv2.resize(np.ascontiguousarray(frame, dtype), (width, height))
    return replace(
        stack,
        frames=frames,
        pixel_mm=stack.pixel_mm and stack.pixel_mm * min(stack.aspect, 1),
        aspect=1.0,
        repairs=(*stack.repairs, resampled(stack.aspect)),
    )


def resampled(aspect: float) -> str:
    return f"pixels {aspect:.2f} times as wide as high are resampled to square ones"
