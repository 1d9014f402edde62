"""What every reader of pictures hands on."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source


@dataclass(frozen=True)
class Stack:
    """`(T, H, W)` frames, with as much of their timing and scale as the file gives."""

    frames: np.ndarray
    fps: Fraction | None = None
    ticks: np.ndarray | None = None
    """Each frame's place in time, counted in frames from 0. None if they simply follow on."""
    pixel_mm: float | None = None
    """The height of a pixel."""
    aspect: float = 1.0
    """The width of a pixel over its height."""
    repairs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def as_volume(source: Source, array: np.ndarray) -> np.ndarray:
    """`array` as real numbers on three axes."""
    array = array.squeeze()
    if array.ndim == 2:
        raise single_picture(source)
    if array.ndim != 3 or not array.size or array.dtype.kind not in "uifc":
        raise InputError(
            f"{source}: it holds {array.dtype} of shape {array.shape}; "
            "save one slice's grey frames as numbers of shape (time, height, width)"
        )
    return np.abs(array) if array.dtype.kind == "c" else array


def single_picture(source: Source) -> InputError:
    return InputError(
        f"{source}: it holds a single picture; put the pictures of each recording in a folder "
        "that lies beside its sound and has the same name"
    )
