"""The vocal tract's shape in predicted and actual frames: its contours and its constrictions."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.blocks import sample_size
from mri_inv.core.example import Trial
from mri_inv.core.progress import log
from mri_inv.core.target import Target
from mri_inv.evaluation.airway import find_airway, parallels
from mri_inv.evaluation.contours import blurred, boundary_distance, boundary_lines, tissue_levels
from mri_inv.evaluation.regions import REGIONS

_PLACING_FRAMES = 1500
_CONTOUR_FRAMES = 1000
_PIXELS_AT_ONCE = 2**18
_STEPS = 16  # samples along a line, at the least
_CLOSED_PERCENT = 5  # speech closes each place in at least about so many frames
_SEAM_OF_NARROWEST = (0, 1.3, 1.7, 2.3), (0, 1.3, 1.3, 0)  # pixels; a wider place never closed
_DENOISING = 0.6  # pixels
_MARGIN = 0.2  # of the tongue's radius
_CROP_MM = 116.0  # the width assumed for the crop when no pixel size is known
_ARCH_MM = 33.0  # the usual radius of the tongue's surface


@dataclass(frozen=True)
class TractGrid:
    """How to measure one speaker's crop. Points are x, y in the crop's pixels."""

    air: np.ndarray
    tissue: np.ndarray
    """Both are `(h, w)` grey levels."""
    zone: np.ndarray
    """`(h, w)`, true in and beside the airway."""
    lines: np.ndarray
    """`(5, LINES, 2, 2)` ends of the lines in each of `REGIONS`; NaN if the crop leaves it out."""
    radius: float
    """Of the tongue's arch in pixels: the scale of this head."""
    pixel_mm: float | None
    seams: np.ndarray = field(default_factory=lambda: np.zeros(len(REGIONS), np.float32))
    """The air that each region still shows when it is closed, in `unit`."""

    @property
    def unit(self) -> str:
        return "mm" if self.pixel_mm else "pixels"

    def shares(self, frames: np.ndarray) -> np.ndarray:
        """How much of each pixel of `(..., h, w)` frames is tissue: about 0 in air, 1 in tissue."""
        return self._shares(torch.tensor(frames, dtype=torch.float32)).numpy()

    def widths(self, frames: torch.Tensor) -> torch.Tensor:
        """`(T, 5)` widths of the airway at `REGIONS` in `(T, h, w)` frames, in `unit`.

        A width is the least length of air along any of the region's lines. Pixels count by their
        share of air, which resolves gaps narrower than a pixel.
        """
        start, end = np.nan_to_num(self.lines).transpose(2, 0, 1, 3)
        lengths = np.linalg.norm(end - start, axis=-1) * (self.pixel_mm or 1)
        steps = max(_STEPS, int(np.abs(end - start).max()))
        points = np.linspace(start, end, 2 * steps + 1)[1::2]
        grid = 2 * points.reshape(1, steps, -1, 2) / np.subtract(self.air.shape[::-1], 1) - 1
        shares = torch.nn.functional.grid_sample(
            self._shares(frames)[None], frames.new_tensor(grid), "bilinear", "border", True
        )
        air = 1 - shares[0].clamp(0, 1).mean(1).unflatten(1, lengths.shape)
        widths = (air * frames.new_tensor(lengths)).amin(2) - frames.new_tensor(self.seams)
        return widths.relu() + frames.new_tensor(0 * self.lines.sum((1, 2, 3)))

    def _shares(self, frames: torch.Tensor) -> torch.Tensor:
        down, across, air, tissue = map(frames.new_tensor, (*self._blurs, self.air, self.tissue))
        return (down @ frames @ across.T - air) / (tissue - air)

    @cached_property
    def _blurs(self) -> list[np.ndarray]:
        return [gaussian_filter1d(np.eye(side), _DENOISING, 0, radius=3) for side in self.air.shape]

    def contours(self, frame: np.ndarray) -> list[np.ndarray]:
        """The air-tissue boundaries of an `(h, w)` frame, as lines of `(N, 2)` x, y."""
        return boundary_lines(self.shares(frame), self.zone)

    def to_arrays(self) -> dict[str, np.ndarray]:
        sizes = np.array([self.radius, self.pixel_mm or 0])
        return {
            "air": self.air,
            "tissue": self.tissue,
            "zone": self.zone,
            "lines": self.lines,
            "sizes": sizes,
            "seams": self.seams,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TractGrid:
        radius, pixel_mm = arrays["sizes"].tolist()
        air, tissue, zone, lines = (arrays[name] for name in ("air", "tissue", "zone", "lines"))
        tract = cls(air, tissue, zone, lines, radius, pixel_mm or None)
        return replace(tract, seams=arrays.get("seams", tract.seams))


@dataclass(frozen=True)
class TractScores:
    """NaN marks what cannot be told, such as the correlation of a trace that never moves."""

    contour_distance: float
    unit: str
    correlations: dict[str, float]
    predicted: list[np.ndarray]
    actual: list[np.ndarray]
    """Both hold the `(T, 5)` traces of each trial."""
    grid: TractGrid | None = None

    def summary(self) -> dict[str, Any]:
        """The scores for JSON, with None for NaN."""
        return {
            "contour_distance": _or_none(self.contour_distance),
            "unit": self.unit,
            "correlations": {name: _or_none(r) for name, r in self.correlations.items()},
        }


def place_tract(
    frames: np.ndarray, pixel_mm: float | None, overrides: Mapping[str, np.ndarray] | None = None
) -> TractGrid | None:
    """Find the airway in `(T, h, w)` training frames; None, with a note, if they show none.

    `overrides`, from `read_regions`, replace the lines of the regions that they name.
    """
    overrides = overrides or {}
    shape = frames.shape[1:]
    if pixel_mm:
        radii = np.geomspace(0.75, 1.35, 10) * _ARCH_MM / pixel_mm
    else:
        radii = np.geomspace(0.12, 0.36, 18) * min(shape)
    if not len(frames) or not 2 <= radii[0] <= min(shape):
        log.info("The crop is too small for the vocal tract's shape to be measured")
        return None
    sample = frames[:: 1 + len(frames) // sample_size(_PLACING_FRAMES, frames[0].size)]
    frames = blurred(sample, _DENOISING)
    air, level = tissue_levels(frames, pixel_mm or _CROP_MM / min(shape))
    frames -= air
    frames /= level - air
    airway = find_airway(frames.clip(0, 1, out=frames), radii)
    if airway is None and len(overrides) < len(REGIONS):
        log.info(
            "The crop shows no moving tongue, so the vocal tract's shape is not measured; "
            "widen the crop, or give all five regions"
        )
        return None
    radius = airway.radius if airway else float(np.median(radii))
    regions = dict(zip(REGIONS, airway.lines, strict=True)) if airway else {}
    for name, lines in regions.items():
        centre = lines.mean((0, 1))[::-1]
        if name not in overrides and min(*centre, *(np.subtract(shape, 1) - centre)) < 0.5:
            log.info("The crop leaves out the region %s, so it is not measured", name)
            lines[:] = np.nan
    regions |= {name: parallels(line, radius) for name, line in overrides.items()}
    lines = np.array([regions[name] for name in REGIONS])
    tract = TractGrid(air, level, zone_of(lines, radius, shape), lines, radius, pixel_mm)
    return replace(tract, seams=_seams(tract, sample))


def _seams(tract: TractGrid, frames: np.ndarray) -> np.ndarray:
    """Where lips or tongue touch, a scan keeps a dark line. The tongue's root touches nothing."""
    narrowest = np.nan_to_num(np.percentile(traces(tract, frames), _CLOSED_PERCENT, axis=0))
    seams = np.interp(narrowest / (pixel := tract.pixel_mm or 1), *_SEAM_OF_NARROWEST) * pixel
    return np.where(np.equal(REGIONS, "tongue_root"), 0, seams).astype(np.float32)


def zone_of(lines: np.ndarray, radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """The band that the lines span from the lips to the pharynx, with the velum and a margin."""
    ends = [region[[0, -1]] for region in lines if np.isfinite(region).all()]
    return _distance(map(np.array, itertools.pairwise(ends)), shape) <= _MARGIN * radius


def _distance(groups: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Pixels from the nearest convex hull of any group of x, y points."""
    outside = np.ones(shape, np.uint8)
    for points in groups:
        cv2.fillConvexPoly(
            outside, cv2.convexHull(points.reshape(-1, 2).round().astype(np.int32)), 0
        )
    return cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def traces(tract: TractGrid, frames: np.ndarray) -> np.ndarray:
    """`TractGrid.widths` of any number of frames, as arrays."""
    widths = np.empty((len(frames), len(REGIONS)), np.float32)
    count = _PIXELS_AT_ONCE // tract.air.size + 1
    for first in range(0, len(frames), count):
        block = torch.from_numpy(frames[first : first + count].astype(np.float32))
        widths[first : first + count] = tract.widths(block).numpy()
    return widths


def region_masks(tract: TractGrid) -> np.ndarray:
    """`(5, h, w)`: 1 among each region's lines, and fading around them."""
    masks = np.zeros((len(REGIONS), *tract.air.shape))
    for mask, lines in zip(masks, tract.lines, strict=True):
        if np.isfinite(lines).all():
            mask[:] = np.exp(
                -0.5 * (_distance([lines], mask.shape) / (_MARGIN * tract.radius)) ** 2
            )
    return masks


def score_tract(trials: Sequence[Trial], tract: TractGrid, target: Target) -> TractScores:
    """Compare contours and traces over the unmasked frames of `trials`."""
    predicted = [each.shown.reshape(-1, *target.shape) for each in trials]
    actual = [each.actual.reshape(-1, *target.shape) for each in trials]
    mask = np.concatenate([each.mask for each in trials])
    step = 1 + mask.sum() // sample_size(_CONTOUR_FRAMES, 4 * tract.air.size)
    rows = [np.flatnonzero(each.mask)[::step] for each in trials]
    first, second = (
        tract.shares(np.concatenate([frames[at] for frames, at in zip(each, rows, strict=True)]))
        for each in (predicted, actual)
    )
    distance = boundary_distance(first, second, tract.zone, cap=0.5 * tract.radius)
    ours, theirs = ([traces(tract, frames) for frames in each] for each in (predicted, actual))
    pairs = zip(REGIONS, np.concatenate(ours)[mask].T, np.concatenate(theirs)[mask].T, strict=True)
    correlations = {name: _correlation(x, y) for name, x, y in pairs}
    distance *= tract.pixel_mm or 1
    return TractScores(distance, tract.unit, correlations, ours, theirs, tract)


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    moves = len(x) > 1 and min(np.ptp(x), np.ptp(y)) > 1e-3
    return float(np.corrcoef(x, y)[0, 1]) if moves else np.nan


def _or_none(value: float) -> float | None:
    return value if np.isfinite(value) else None
