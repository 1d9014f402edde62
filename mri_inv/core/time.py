"""The one time base: times are seconds, and rates are exact fractions."""

from fractions import Fraction

import numpy as np


def frame_times(count: int, fps: Fraction, *, first: int = 0) -> np.ndarray:
    """Centres of `count` video frames: frame `i` is centred at `(i + 0.5) / fps`."""
    return (np.arange(first, first + count) + 0.5) / float(fps)


def sample_times(count: int, rate: Fraction | int, *, first: int = 0) -> np.ndarray:
    """Instants of `count` samples: sample `i` lies at `i / rate`."""
    return np.arange(first, first + count) / float(rate)


def seconds_to_frames(seconds: float, fps: Fraction | int) -> int:
    """How many frames, or samples, a duration holds, rounded."""
    return round(seconds * fps)


def times_to_samples(times: np.ndarray, sample_rate: int) -> np.ndarray:
    """Index of the audio sample nearest to each time. A tie goes up, however it is rounded."""
    return np.floor(times * sample_rate + 0.500001).astype(np.int64)


def rows_between(times: np.ndarray, start: float, end: float) -> slice:
    """Of rising `times`, those with `start <= time < end`."""
    return slice(*np.searchsorted(times, [start, end]))


def frame_at(time: float, times: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A blend of the two nearest frames, so that slow motion is smooth."""
    place = np.interp(time, times, np.arange(len(times)))
    pair = frames[int(place) :][:2]
    return pair[0] + place % 1 * (pair[-1] - pair[0])
