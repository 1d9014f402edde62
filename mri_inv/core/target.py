"""What the columns of a `(T, D)` target matrix are: an image region, or named channels."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from mri_inv.core.per_kind import Kind
from mri_inv.core.time import frame_times, sample_times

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


class Target(Protocol):
    """A frozen dataclass of plain values, which a run saves."""

    @property
    def kind(self) -> Kind: ...

    @property
    def fps(self) -> Fraction: ...

    @property
    def unit(self) -> str: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one frame."""

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the columns. Pixels have none."""

    @property
    def columns(self) -> str:
        """What a frame holds, in words. Where two targets agree in it, one model fits both."""

    @property
    def exported(self) -> dict[str, tuple[object, ...]]:
        """The same for a program, as the arrays that an `.npz` holds beside the frames."""

    @property
    def frame_name(self) -> str:
        """What a frame is called, as in "the mean image"."""

    @property
    def limits(self) -> tuple[float, float]:
        """No prediction lies outside them."""

    @property
    def shared_scale(self) -> bool:
        """Whether an error counts alike in every column, however little that one varies."""

    def times(self, count: int, *, first: int = 0) -> np.ndarray:
        """The times of `count` frames, from frame `first` on."""


@dataclass(frozen=True)
class ImageTarget:
    """The pixels of `crop`, row by row, in grey levels from 0 to 255."""

    crop: Crop
    fps: Fraction
    pixel_mm: float | None = None
    kind: Kind = "mri"
    limits: tuple[float, float] = (0.0, 255.0)

    unit: ClassVar[str] = "grey levels"
    channels: ClassVar[tuple[str, ...]] = ()
    frame_name: ClassVar[str] = "image"
    shared_scale: ClassVar[bool] = True

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.crop.height, self.crop.width)

    @property
    def columns(self) -> str:
        return f"{self.crop.width} x {self.crop.height} pixels"

    @property
    def exported(self) -> dict[str, tuple[object, ...]]:
        return {"crop": self.crop}

    def times(self, count: int, *, first: int = 0) -> np.ndarray:
        return frame_times(count, self.fps, first=first)


@dataclass(frozen=True)
class TrackTarget:
    """Named channels, sampled at one rate. A subclass gives their `unit`."""

    channels: tuple[str, ...]
    fps: Fraction
    kind: Kind

    unit: ClassVar[str]
    frame_name: ClassVar[str] = "frame"
    limits: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    shared_scale: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.channels),)

    @property
    def columns(self) -> str:
        return ", ".join(self.channels)

    @property
    def exported(self) -> dict[str, tuple[object, ...]]:
        return {"channels": self.channels}

    def times(self, count: int, *, first: int = 0) -> np.ndarray:
        return sample_times(count, self.fps, first=first)


@dataclass(frozen=True)
class CoilTarget(TrackTarget):
    """Coil channels such as `UL_x`, in mm, x forward and y up."""

    kind: Kind = "ema"

    unit: ClassVar[str] = "mm"
    frame_name: ClassVar[str] = "posture"
