"""Brightness: the start-up transient within a file, and gain and offset between files."""

from fractions import Fraction

import numpy as np
from scipy import ndimage

from mri_inv.core.time import seconds_to_frames
from mri_inv.preprocessing.crop import inside_rim

_SETTLED_AFTER_SECONDS = 3.0
_WATCHED_SECONDS = 8.0
_LEAST_EXCESS = 0.15
_SETTLED_EXCESS = 0.03
_MOST_REBOUND = 0.15
_SATURATED_SHARE = 0.012
_OVEREXPOSED = 4.0
_FEWEST_SCALED = 10
_SETTLED_FOR_SECONDS = 1.0
_LEAST_RESTART = 1.25
_SHORTEST_RESTART_SECONDS = 0.25

_MOST_GAIN = 4.0
_LEAST_LIKENESS = 0.8
_LEAST_CHANGE = 0.03


def unsettled_frames(frames: np.ndarray, fps: Fraction, live: np.ndarray) -> np.ndarray:
    """Which frames belong to a transient, at the start or wherever the scan starts again.

    Only the `live` frames are judged: a blank or frozen one would interrupt the fading.
    """
    numbers = np.flatnonzero(live)
    level = frames.mean((1, 2))[numbers]
    shortest = max(seconds_to_frames(_SHORTEST_RESTART_SECONDS, fps), 2)
    # Flicker leaps too, but falls back at once.
    leaps = [
        int(start)
        for start in np.flatnonzero(level[1:] > _LEAST_RESTART * level[:-1]) + 1
        if level[start : start + shortest].min() > level[start - 1]
    ]
    unsettled, end = np.zeros(len(frames), bool), len(numbers)
    for start in reversed([0, *leaps]):
        watched = numbers[start:end][: seconds_to_frames(_WATCHED_SECONDS, fps)]
        count = settling_frames(frames[watched], fps)
        if count and (start == 0 or count >= shortest):
            unsettled[watched[0] if start else 0 : watched[count - 1] + 1] = True
            end = start
    return unsettled


def settling_frames(frames: np.ndarray, fps: Fraction) -> int:
    """How many leading frames of a `(T, H, W)` movie belong to a start-up transient.

    Until the magnetisation reaches its steady state, all tissue starts bright and fades without
    turning back. Speech and flicker raise the brightness as often as they lower it. A movie that
    ends before the level has held for a second has not been seen to settle, and is all transient.
    """
    watched = frames[: seconds_to_frames(_WATCHED_SECONDS, fps)]
    if len(watched) < 3:
        return 0
    late = min(seconds_to_frames(_SETTLED_AFTER_SECONDS, fps), int(0.95 * len(watched)))
    count = max(_fading_frames(watched, late), _overexposed_frames(watched, late))
    cut_short = len(watched) - count < min(count, seconds_to_frames(_SETTLED_FOR_SECONDS, fps))
    return len(watched) if cut_short else count


def _fading_frames(frames: np.ndarray, late: int) -> int:
    """How long tissue takes to fade to its level from frame `late` on, if it never turns back."""
    if _scaled_one_by_one(frames):
        return 0
    level = _tissue_level(frames)
    settled = np.median(level[late:])
    if settled <= 0:
        return 0
    excess = level / settled - 1
    count = int(np.argmax(excess <= _SETTLED_EXCESS))
    fading = excess[: count + 1]
    rebound = (fading - np.minimum.accumulate(fading)).max()
    return count if excess[0] >= _LEAST_EXCESS and rebound <= _MOST_REBOUND * excess[0] else 0


def _overexposed_frames(frames: np.ndarray, late: int) -> int:
    """How long much tissue outshines the peak that the frames from `late` on are all scaled to.

    Such frames flicker too much for their fading to be followed.
    """
    if len(frames) - late < _FEWEST_SCALED or not _scaled_one_by_one(frames[late:]):
        return 0
    saturated = np.mean(frames >= 0.97 * np.median(frames[late:].max((1, 2))), axis=(1, 2))
    usual = np.quantile(saturated[late:], 0.9)
    if saturated[:3].min() <= max(_SATURATED_SHARE, _OVEREXPOSED * usual):
        return 0
    return int(np.argmax(saturated <= usual))


def _scaled_one_by_one(frames: np.ndarray) -> bool:
    """Whether each frame is scaled to its own brightest pixel, as in USC-TIMIT.

    The brightness of such a movie follows that pixel, and says nothing of the scanner.
    """
    peaks = frames.max((1, 2))
    saturated = np.mean(frames[0] >= 0.97 * peaks[0]) > _SATURATED_SHARE
    return not saturated and bool(np.quantile(peaks, 0.1) > 0.92 * peaks[0])


def _tissue_level(frames: np.ndarray) -> np.ndarray:
    """Each frame's mean over the ranks between air and saturation, which speech hardly changes."""
    ranked = np.sort(frames.reshape(len(frames), -1), axis=1, kind="stable")
    return ranked[:, ranked.shape[1] // 2 : ranked.shape[1] * 4 // 5].mean(1, dtype=np.float64)


def match_brightness(
    means: np.ndarray, deviations: np.ndarray, reference: np.ndarray | None = None
) -> np.ndarray:
    """`(files, 2)` gain and offset such that `gain * frame + offset` matches static tissue.

    `means` and `deviations` are aligned `(files, H, W)` images. The target is the `reference`
    mean image, or else the file of median brightness, so grey levels stay the recordings' own.
    A file that already matches, or is too dark or too unlike the target, gets exactly 1 and 0.
    """
    static = _static_pixels(means, deviations)
    levels = _smooth(means)[:, static]
    target = _typical(levels) if reference is None else _smooth(reference)[static]
    return np.array([_gain_and_offset(each, target) for each in levels])


def _smooth(images: np.ndarray) -> np.ndarray:
    """Blur away noise and what misalignment is left."""
    return ndimage.gaussian_filter(images.astype(np.float64), images.shape[-1] / 68, axes=(-2, -1))


def _static_pixels(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The half of the tissue that varies least for its brightness, and still air for the offset."""
    mean = _smooth(means.mean(0))
    unrest = _smooth(deviations.mean(0)) / (mean + mean.mean() + 1e-9)
    inside = inside_rim(mean.shape)
    tissue = inside & (mean >= np.quantile(mean[inside], 0.6))
    return inside & (unrest <= np.median(unrest[tissue]))


def _typical(levels: np.ndarray) -> np.ndarray:
    """The row of median contrast; of two, the brighter, so that a black file is never chosen."""
    return levels[np.argsort(levels.std(1), kind="stable")[len(levels) // 2]]


def _gain_and_offset(levels: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """The line through matching quantiles. Regressing on pixels would shrink a noisy file."""
    if min(np.ptp(levels), np.ptp(target)) < 1e-6:
        return 1.0, 0.0
    shares = np.linspace(0.05, 0.98, 94)
    own, wanted = np.quantile(levels, shares), np.quantile(target, shares)
    gain = wanted.std() / max(own.std(), 1e-9)
    offset = wanted.mean() - gain * own.mean()
    change = np.abs(gain * own + offset - own).max() / max(np.ptp(wanted), 1e-9)
    alike = np.corrcoef(levels, target)[0, 1] >= _LEAST_LIKENESS
    if alike and change >= _LEAST_CHANGE and 1 / _MOST_GAIN <= gain <= _MOST_GAIN:
        return gain, offset
    return 1.0, 0.0
