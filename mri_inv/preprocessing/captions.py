"""Captions, counters and time stamps that are burnt into a movie: where, when, and erasing them."""

from collections.abc import Sequence
from fractions import Fraction

import cv2
import numpy as np
from scipy import ndimage

from mri_inv.core.target import Crop
from mri_inv.core.time import seconds_to_frames
from mri_inv.preprocessing.bad_frames import frame_steps
from mri_inv.preprocessing.info import Caption, in_runs, runs_of
from mri_inv.preprocessing.writing import (
    added_writing,
    find_writing,
    steady_pixels,
    stroke_kernel,
    without_strokes,
)

_WINDOW_SECONDS = 0.4
_FEWEST_FRAMES = 9
_MOST_WINDOWS = 60
_SMALLEST_SIDE = 32
_SAMPLED_FRAMES = 64
_SUDDEN_CHANGES = 12
_HELD_FRAMES = 4
_STEADILY = 0.3
# As shares of the brightness of tissue.
_LEAST_SWITCH = 0.15
_AIR = 0.25
_DARK = 0.1
_FLICKER = 0.15


def find_captions(frames: np.ndarray, fps: Fraction, usable: np.ndarray) -> tuple[Caption, ...]:
    """The boxes of `(T, H, W)` frames that hold writing, judged by the `usable` frames."""
    numbers = np.flatnonzero(usable)
    length = max(seconds_to_frames(_WINDOW_SECONDS, fps), _FEWEST_FRAMES)
    if len(numbers) < length or min(frames.shape[1:]) < _SMALLEST_SIDE:
        return ()
    count = min(len(numbers) // length, _MOST_WINDOWS)
    starts = np.linspace(0, len(numbers) - length, count).astype(int)
    windows = np.array([numbers[start : start + length] for start in starts])
    sample = _sample(frames, usable).astype(np.float32)
    if (white := tissue_brightness(sample.mean(0))) <= 0:
        return ()
    clear, typical = _clear_of_flicker(sample.std(0) / white), np.median(sample, axis=0) / white
    sudden = _sudden_writing(frames, numbers, white)
    ink = np.array([*_standing_writing(frames, windows, white), *sudden.values()]) & clear
    looked_at = np.array([*windows[:, 0], *sudden])
    captions = []
    for box in _boxes(ink.max(0)):
        seen = box.of(ink).max((1, 2))
        came_or_went = seen[count:].any()
        box = _without_stray_tissue(box, ink[seen], typical, ink[count:].max(0, initial=False))
        in_air = np.quantile(box.of(_filled(typical, [box])), 0.9) < _AIR
        shown = _shown(box.of(frames), looked_at[seen], numbers, in_air)
        # Anatomy passes for writing once in a while, but neither steadily nor all at once.
        steadily = seen.sum() >= max(_STEADILY * shown[looked_at].sum(), 2)
        if shown.any() and (in_air or steadily or (came_or_went and not shown.all())):
            captions.append(Caption(box, runs_of(shown)))
    return tuple(captions)


def erased(frames: np.ndarray, captions: Sequence[Caption]) -> np.ndarray:
    """The frames with each caption patched by what is there at other times, or else beside it."""
    if not captions:
        return frames
    frames = frames.copy()
    beside = _filled(_typical(frames, np.ones(len(frames), bool)), [each.box for each in captions])
    for caption in captions:
        shown, region = in_runs(caption.shown, len(frames)), caption.box.of(frames)
        region[shown] = caption.box.of(beside) if shown.all() else _typical(region, ~shown)
    return frames


def tissue_brightness(mean: np.ndarray) -> float:
    """About the brightest tissue of a mean image, whatever is written on it."""
    return 1.3 * float(np.quantile(without_strokes(mean), 0.995))


def _standing_writing(frames: np.ndarray, windows: np.ndarray, white: float) -> np.ndarray:
    """The writing in the first frame of each row of frame numbers."""
    pictures = frames[windows[:, 0]].astype(np.float32) / white
    steady = np.array([steady_pixels(frames[each].astype(np.float32) / white) for each in windows])
    writing = list(map(find_writing, pictures, steady, strict=True))
    return np.array(writing) | _switched(pictures, steady)


def _switched(pictures: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """Where and when a margin without noise lights up, with writing or with any other shape."""
    lowest = pictures.min(0, where=steady, initial=np.inf)
    lit = steady & (pictures >= lowest + _LEAST_SWITCH) & (steady.mean(0) >= 0.75)
    return ndimage.binary_opening(lit, np.ones((1, 2, 2)))


def _sudden_writing(frames: np.ndarray, usable: np.ndarray, white: float) -> dict[int, np.ndarray]:
    """The writing that comes or goes at the most sudden changes, by a frame that shows it."""
    steps = frame_steps(frames)[usable]
    suddenness = (steps - ndimage.median_filter(steps, 5))[_HELD_FRAMES : 1 - _HELD_FRAMES]
    found = {}
    for place in np.argsort(-suddenness)[:_SUDDEN_CHANGES]:
        before, after = np.split(usable[place : place + 2 * _HELD_FRAMES], 2)
        for without, with_it in ((before, after), (after, before)):
            runs = (frames[each].astype(np.float32) / white for each in (without, with_it))
            if (ink := added_writing(*runs)).any():
                found[int(with_it[1])] = ink
    return found


def _clear_of_flicker(deviation: np.ndarray) -> np.ndarray:
    """A mask without the rows and columns that flicker from end to end, which is an artefact."""
    columns, rows = (np.quantile(deviation, 0.1, axis) < _FLICKER for axis in (0, 1))
    return np.outer(rows, columns)


def _without_stray_tissue(
    box: Crop, ink: np.ndarray, typical: np.ndarray, sure: np.ndarray
) -> Crop:
    """The box without the tissue beside the writing that passed for part of it now and then."""
    share, kept = box.of(ink).mean(0), np.zeros(typical.shape, np.uint8)
    box.of(kept)[:] = share > np.where(box.of(typical) < _DARK, 0, _STEADILY * share.max())
    box.of(kept)[box.of(sure)] = 1
    return Crop(*cv2.boundingRect(cv2.dilate(kept, stroke_kernel(kept))))


def _boxes(ink: np.ndarray) -> list[Crop]:
    """A box round each group of ink, with room for its soft edges."""
    groups = ndimage.label(cv2.dilate(ink.astype(np.uint8), stroke_kernel(ink)))[0]
    return [
        Crop(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        for rows, columns in ndimage.find_objects(groups)
    ]


def _shown(region: np.ndarray, seen: np.ndarray, usable: np.ndarray, in_air: bool) -> np.ndarray:
    """Which frames of a box are about as rough as those in which writing was `seen`."""
    rough = np.array([cv2.Laplacian(each.astype(np.float32), -1).var() for each in region])
    written, least = np.median(rough[seen]), np.quantile(rough[usable], 0.03)
    # Tissue is rough by itself. Air that is never smooth holds less writing, such as one digit.
    if least > (0.15 if in_air else 0.6) * written:
        return np.ones(len(region), bool)
    shown = ndimage.median_filter(rough > least + (0.1 if in_air else 0.4) * (written - least), 3)
    # So do the narrow digits of a counter, for moments.
    gaps = [stop - start for start, stop in runs_of(~shown)]
    return shown | (len(gaps) > 2 and np.median(gaps) < _FEWEST_FRAMES)


def _sample(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    numbers = np.flatnonzero(chosen)
    return frames[numbers[:: len(numbers) // _SAMPLED_FRAMES + 1]]


def _typical(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.median(_sample(frames, chosen), axis=0)


def _filled(image: np.ndarray, boxes: Sequence[Crop]) -> np.ndarray:
    """The image with each pixel in `boxes` taken from the nearest one outside."""
    hidden = np.zeros(image.shape, bool)
    for box in boxes:
        box.of(hidden)[:] = True
    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
    return ndimage.uniform_filter(image[tuple(nearest)], 3)
