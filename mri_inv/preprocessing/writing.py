"""Telling writing from anatomy, in a few frames at a time.

Writing is a low, wide row of thin strokes. They are far brighter than all round them, or they have
none of the scanner's noise. Lips and vertebrae can be that too, so the row must also be sharper
than a scan is, or stand quite alone.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy import ndimage

# As shares of the brightness of tissue.
_LEAST_INK = 0.15
_STRONG_INK = 0.5
_LEAST_NOISE = 0.03
_DIM_TISSUE = 0.3

_STEADY_SHARE = 0.2
_STANDING_OUT = 3.0
_FEWEST_STROKES = 3
_FEWEST_STROKES_DOWNWARDS = 5
_STROKES_IN_A_SQUARE = 0.9
_LEAST_SHARPNESS = 2.0
"""Second differences over first, in energy: 2 for a perfect step, and less for a blurred one."""
_SHARPER = 2.5
"""In enlarged frames it is enough to be this many times sharper than the picture."""
_CLEAN_SHARE = 0.2
_FEWEST_ROWS = 3
_ROUGHER = 2.0
_MOST_OF_THE_CHANGE = 0.7
_NEIGHBOURS = np.ones((3, 3), np.uint8)

_View = Callable[[np.ndarray], np.ndarray]


def stroke_kernel(picture: np.ndarray) -> np.ndarray:
    """A square too large to fit into any stroke."""
    return np.ones((max(min(picture.shape) // 24, 2) * 2 + 1,) * 2, np.uint8)


def without_strokes(picture: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(picture, cv2.MORPH_OPEN, stroke_kernel(picture))


def steady_pixels(window: np.ndarray) -> np.ndarray:
    """Which pixels of `(T, H, W)` frames lack the noise of tissue; none if tissue has none."""
    unrest, ground = window.max(0) - window.min(0), without_strokes(window[0])
    tissue = unrest[(ground > _DIM_TISSUE) & (unrest > 0)]
    noise = np.median(tissue) if tissue.size else 0
    return (unrest <= _STEADY_SHARE * noise) & (noise >= _LEAST_NOISE)


def find_writing(picture: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """The pixels of writing in an `(H, W)` float32 picture whose bright tissue is about 1."""
    kernel, ground = stroke_kernel(picture), without_strokes(picture)
    light, dark = picture - ground, cv2.morphologyEx(picture, cv2.MORPH_BLACKHAT, kernel)
    steep = picture - cv2.erode(picture, _NEIGHBOURS) >= _STRONG_INK
    found = np.zeros(picture.shape, bool)
    # Light on dark ground, light and steady, the lightest there is, and dark and steady.
    for contrast, likely in (
        (light, light >= _STANDING_OUT * cv2.dilate(ground, kernel)),
        (light, steady),
        (light, steep & (picture >= 0.75 * picture.max())),
        (dark, steady),
    ):
        ink = likely & _cores(contrast)
        for across, box, own in _lines(ink):
            flat, strength = across(picture), np.median(across(contrast)[box][own])
            least = min(_LEAST_SHARPNESS, _SHARPER * np.median(_sharpness(flat, axis=1)))
            sharp = strength >= _STRONG_INK and _sharpness(flat[box]) >= least
            if sharp or _range_round(flat, box) <= _CLEAN_SHARE * strength:
                across(found)[box] |= own
    return found


def added_writing(without: np.ndarray, with_it: np.ndarray) -> np.ndarray:
    """Writing or a plain patch, if that is nearly all by which two runs of frames differ."""
    lighter, darker = with_it.min(0) - without.max(0), without.min(0) - with_it.max(0)
    ink, found = _cores(lighter), np.zeros(lighter.shape, bool)
    unrest = np.ptp(with_it, axis=0) / np.maximum(lighter, _LEAST_INK)
    for across, box, own in _lines(ink):
        steady = np.median(across(unrest)[box][own]) <= _STEADY_SHARE
        roughness = [
            np.square(np.diff(across(each[0])[box], 2)).sum() for each in (without, with_it)
        ]
        if steady and roughness[1] >= _ROUGHER * roughness[0]:
            across(found)[box] |= own
    if (solid := ndimage.binary_opening(ink, _NEIGHBOURS)).any():
        found |= ndimage.binary_opening(solid & steady_pixels(with_it) & (unrest == 0), _NEIGHBOURS)
    return found & (found.sum() >= _MOST_OF_THE_CHANGE * np.sum(ink | _cores(darker)))


def _cores(contrast: np.ndarray) -> np.ndarray:
    """Strokes without the soft edges that would join one to the next."""
    return contrast >= np.maximum(0.45 * cv2.dilate(contrast, _NEIGHBOURS), _LEAST_INK)


def _lines(ink: np.ndarray) -> Iterator[tuple[_View, tuple[slice, ...], np.ndarray]]:
    """Each row of strokes: the view in which it is level, its box there, and its ink in the box."""
    views: list[tuple[_View, int]] = [
        (np.asarray, _FEWEST_STROKES),
        (np.transpose, _FEWEST_STROKES_DOWNWARDS),
    ]
    for across, fewest in views:
        level = across(ink)
        if np.sum(_strokes(level) >= fewest) < _FEWEST_ROWS:
            continue
        joined = cv2.dilate(level.astype(np.uint8), stroke_kernel(level)[:1])
        groups = ndimage.label(joined, _NEIGHBOURS)[0]
        for number, box in enumerate(ndimage.find_objects(groups), 1):
            if box[0].stop - box[0].start > _FEWEST_ROWS:
                own = level[box] & (groups[box] == number)
                if _row_of_strokes(own, fewest):
                    yield across, box, own


def _strokes(ink: np.ndarray) -> np.ndarray:
    """How many each row crosses."""
    return (ink[:, 1:] > ink[:, :-1]).sum(1) + ink[:, 0]


def _row_of_strokes(ink: np.ndarray, fewest: int) -> bool:
    """Whether a group is wide, and many of its rows cross stroke after stroke."""
    height, width = len(ink), np.ptp(np.flatnonzero(ink.any(0))) + 1
    dense = _strokes(ink) >= max(fewest, _STROKES_IN_A_SQUARE * width / height)
    return bool(height <= width and dense.sum() >= max(0.4 * height, _FEWEST_ROWS))


def _sharpness(patch: np.ndarray, axis: int | None = None) -> np.ndarray:
    second, first = (np.square(np.diff(patch, order)).sum(axis) for order in (2, 1))
    return np.where(first > 0, second / np.maximum(first, 1e-12), _LEAST_SHARPNESS)


def _range_round(picture: np.ndarray, box: tuple[slice, ...]) -> float:
    """The range of greys in the second row above a box and below it, where the frame has them."""
    rows, columns = box
    lines = [row for row in (rows.start - 2, rows.stop + 1) if 0 <= row < len(picture)]
    return float(np.ptp(picture[lines, columns])) if lines else np.inf
