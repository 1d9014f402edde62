"""What the columns of a `(T, D)` target matrix are: an image region, or coil channels."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from mri_inv.core.time import frame_times, sample_times

Kind = Literal["mri", "ema"]

COILS = ("UL", "LL", "JAW", "T1", "T2", "T3", "V")
"""Upper and lower lip, lower incisor, the tongue from tip to back, and the velum."""


class Crop(NamedTuple):
    """A region of a frame in pixels, from its upper left corner."""

    x: int
    y: int
    width: int
    height: int

    def of(self, frames: np.ndarray) -> np.ndarray:
        """A view of this region of `(..., H, W)` frames."""
        return frames[..., self.y : self.y + self.height, self.x : self.x + self.width]


@dataclass(frozen=True)
class ImageTarget:
    """The pixels of `crop`, row by row, in grey levels from 0 to 255."""

    crop: Crop
    fps: Fraction
    pixel_mm: float | None = None
    kind: Literal["mri"] = "mri"
    limits: tuple[float, float] = (0.0, 255.0)
    """No prediction lies outside them."""

    @property
    def shared_scale(self) -> bool:
        """Whether an error counts alike in every column, however little that one varies."""
        return True

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one frame."""
        return (self.crop.height, self.crop.width)

    @property
    def columns(self) -> str:
        """What a frame holds, in words. Where two targets agree in it, one model fits both."""
        return f"{self.crop.width} x {self.crop.height} pixels"

    @property
    def unit(self) -> str:
        return "grey levels"

    def times(self, count: int, *, first: int = 0) -> np.ndarray:
        return frame_times(count, self.fps, first=first)


@dataclass(frozen=True)
class CoilTarget:
    """Coil channels such as `UL_x`, in mm, x forward and y up."""

    channels: tuple[str, ...]
    fps: Fraction
    kind: Literal["ema"] = "ema"

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def shared_scale(self) -> bool:
        return False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one frame."""
        return (len(self.channels),)

    @property
    def columns(self) -> str:
        return ", ".join(self.channels)

    @property
    def unit(self) -> str:
        return "mm"

    def times(self, count: int, *, first: int = 0) -> np.ndarray:
        return sample_times(count, self.fps, first=first)


Target = ImageTarget | CoilTarget
