"""The page of `mri-inv check`: what is missing, short, out of sync or moved."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.viz.figures import panels, render, styled
from mri_inv.viz.image_figures import draw_crop, draw_head, draw_heatmaps, white_level
from mri_inv.viz.page import data_uri, write_page

_PANEL = (2.9, 2.5)


@dataclass(frozen=True)
class CheckRow:
    """One recording. None stands for what is missing, or cannot be told."""

    name: str
    frames: int | None = None
    fps: float | None = None
    audio_seconds: float | None = None
    audio_offset: float | None = None
    """Seconds by which the sound comes later than the picture."""
    offset_confidence: float | None = None
    offset_correction: float = 0.0
    head_shift: float | None = None
    """Pixels from the reference, as recorded."""
    head_shift_after: float | None = None
    image: np.ndarray | None = None
    """The `(H, W)` mean image as recorded, on which the `(5, 2)` `points` lie as x and y."""
    points: np.ndarray | None = None
    sync: str | None = "undetermined"
    """Why there is no measurement, or that the clock is set by hand."""
    retimed: str = ""
    """What was corrected, in words."""

    @property
    def seconds(self) -> float | None:
        """The length of the movement."""
        return self.frames / self.fps if self.frames and self.fps else None


@dataclass(frozen=True)
class CheckPage:
    """One speaker's checks. All images are `(H, W)`, and None for a target without pictures."""

    speaker: str
    simulated: bool
    rows: Sequence[CheckRow]
    problems: Sequence[Problem] = ()
    crop: Crop | None = None
    motion_share: float | None = None
    """The part of all motion that lies inside the crop, from 0 to 1."""
    mean: np.ndarray | None = None
    deviation: np.ndarray | None = None
    """The mean and standard deviation of the aligned frames."""
    spread_before: np.ndarray | None = None
    spread_after: np.ndarray | None = None
    """The standard deviation between the recordings' mean images, before and after alignment."""
    refusal: str | None = None
    """Why `fit` would stop."""


def write_check_page(path: Path, check: CheckPage) -> Path:
    """Write one self-contained page, and return `path`."""
    rows, figures = check.rows, {}
    if check.mean is not None and check.deviation is not None:
        figures["crop"] = _crop_figure(check, check.mean, check.deviation)
    images = [row.image for row in rows if row.image is not None]
    if check.spread_before is not None and check.spread_after is not None and len(images) != 1:
        figures["spread"] = _spread_figure(check, check.spread_before, check.spread_after)
    rates = [row.fps for row in rows if row.fps]
    return write_page(
        path,
        "check.html",
        check=check,
        speaker=check.speaker,
        simulated=check.simulated,
        figures={name: data_uri(render(f, "png")[0], "image/png") for name, f in figures.items()},
        thumbnails=[(row, _thumbnail(row.image)) for row in rows if row.image is not None],
        usual_fps=statistics.median_low(rates) if rates else None,
        usual_shape=statistics.mode(image.shape for image in images) if images else None,
        longest=_largest(1, [each for row in rows for each in (row.seconds, row.audio_seconds)]),
        largest_offset=_largest(0.5, [row.audio_offset for row in rows]),
        largest_shift=_largest(
            2, [each for row in rows for each in (row.head_shift, row.head_shift_after)]
        ),
    )


def _largest(least: float, values: Sequence[float | None]) -> float:
    """The full scale of a column of bars: at least `least`, so that small faults look small."""
    return max([least, *(abs(each or 0) for each in values)])


def _thumbnail(image: np.ndarray) -> str:
    grey = np.clip(image / white_level(image) * 255, 0, 255).astype(np.uint8)
    return data_uri(cv2.imencode(".png", grey)[1].tobytes(), "image/png")


@styled
def _crop_figure(check: CheckPage, mean: np.ndarray, deviation: np.ndarray) -> Figure:
    figure, (left, right) = panels(2, 2, _PANEL, simulated=check.simulated)
    draw_head(left, mean, check.crop, "Mean image")
    draw_heatmaps([right], {"Motion": deviation}, "Standard deviation (grey levels)")
    draw_crop(right, check.crop)
    return figure


@styled
def _spread_figure(check: CheckPage, before: np.ndarray, after: np.ndarray) -> Figure:
    figure, all_axes = panels(2, 2, _PANEL, simulated=check.simulated)
    maps = {"As recorded": before, "Aligned": after}
    draw_heatmaps(all_axes, maps, "Standard deviation (grey levels)")
    return figure
