"""From the time stamps or numbers of frames to their rate and their places in time."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate, fit_clock
from mri_inv.corpus.limits import check_seconds

# In frames:
_GAP = 1.5
_OFF_THE_BEAT = 0.1
_OUT_OF_STEP = 0.75


@dataclass(frozen=True)
class FrameClock:
    fps: Fraction
    ticks: np.ndarray
    """Each frame's place, counted in frames from 0. They skip where frames are missing."""
    even: bool = True
    """False if no one rate explains the times, so that each frame has only the nearest place."""


def frame_clock(
    source: Source, times: np.ndarray, stated: Iterable[Fraction] = (), rounding: float = 1e-4
) -> FrameClock | None:
    """The rate at which frames were taken, whatever was dropped or paused between them.

    `times` are seconds in order, rounded to `rounding`. The first of the `stated` rates that
    explains them is preferred to a fitted one. None if most of the times are repeats.
    """
    times = times - times[0]
    steps = np.diff(times)
    if not len(steps) or not np.isfinite(times).all() or _usual(steps) <= 0:
        return None
    check_seconds(source, times[-1])
    for fps in stated:
        if _explains(fps, times, rounding):
            return FrameClock(fps, _ticks(times * float(fps)))
    step = steps[steps < _GAP * _usual(steps)].mean()
    with suppress(InputError):
        stretch = _longest_stretch(times, step)
        fps = fit_clock(source, stretch - stretch[0])[0]
        return FrameClock(fps, _ticks(times * float(fps)))
    fps = exact_rate(round(1 / step, 2))
    return FrameClock(fps, _ticks(times * float(fps)), even=False)


def numbered_ticks(source: Source, numbers: list[int]) -> np.ndarray:
    """The places of pictures whose numbers, in order, rise by a usual step unless some are lost."""
    steps = np.diff(np.array(numbers, np.float64))
    if not steps.all():
        raise InputError(
            f"{source}: two pictures have the number {numbers[np.argmin(steps)]}; "
            "remove the copy, or give each series or slice a folder of its own"
        )
    return np.r_[0, np.rint(steps / _usual(steps)).clip(1, 2**31).cumsum()].astype(np.int64)


def _usual(steps: np.ndarray) -> float:
    return float(np.quantile(steps, 0.5, method="lower"))


def _explains(fps: Fraction, times: np.ndarray, rounding: float) -> bool:
    """Whether every time lies on a beat of `fps`, and neighbouring beats are often both used."""
    places = times * float(fps)
    ticks = np.rint(places)
    on_beats = np.ptp(places - ticks) <= min(1.05 * rounding * fps, 2 * _OFF_THE_BEAT)
    return bool(on_beats and np.mean(np.diff(ticks) == 1) > 0.25)


def _longest_stretch(times: np.ndarray, step: float) -> np.ndarray:
    """A pause, unlike dropped frames, need not last whole frames, and would bend a fitted rate."""
    steps = np.diff(times) / step
    pauses = (steps > _GAP) & (abs(steps - np.rint(steps)) > _OFF_THE_BEAT)
    return max(np.split(times, 1 + np.flatnonzero(pauses)), key=len)


def _ticks(places: np.ndarray) -> np.ndarray:
    """Counting step by step forgives jitter, and is used as long as it keeps time."""
    counted = np.r_[0, np.rint(np.diff(places)).clip(1).cumsum()]
    keeps_time = abs(places - counted).max() < _OUT_OF_STEP
    return (counted if keeps_time else np.rint(places)).astype(np.int64)
