"""From the rounded times and rates that files give to one exact rate."""

from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.core.time import sample_times
from mri_inv.corpus.limits import check_bytes, check_rate, check_seconds

_ROUNDING_SECONDS = 1.01e-4


def exact_rate(rate: float) -> Fraction:
    return Fraction(rate).limit_denominator(1000)


def fit_clock(source: Source, times: np.ndarray) -> tuple[Fraction, np.ndarray]:
    """The simplest rate that explains `times` within their rounding, and each one's tick from 0."""
    if len(times) < 2 or not np.isfinite(times).all():
        raise InputError(f"{source}: it needs two or more rows, each with a time; export it again")
    steps = np.diff(times)
    if steps.min() <= 0:
        at = (steps <= 0).argmax()
        raise InputError(
            f"{source}: time goes from {times[at]:g} to {times[at + 1]:g}; "
            "sort the rows, drop repeated ones, or write times with more decimals"
        )
    usual = steps[steps < 1.75 * np.quantile(steps, 0.5, method="lower")].mean()
    check_rate(source, 1 / usual)
    check_seconds(source, np.abs(times).max())
    ticks = np.r_[0, np.rint(steps / usual).clip(1).cumsum()].astype(np.int64)
    step = np.polyfit(ticks, times, 1)[0]
    scatter = np.ptp(times - ticks * step)
    if scatter > step:
        raise InputError(f"{source}: its times are not evenly spaced; resample it to one rate")
    allowed = max(1.5 * scatter, _ROUNDING_SECONDS)
    rounded = (round(Fraction(1 / step), decimals) for decimals in range(3))
    fitting = (rate for rate in rounded if rate and np.ptp(times - ticks / float(rate)) <= allowed)
    return next(fitting, exact_rate(1 / step)), ticks


def on_audio_clock(
    source: Source, times: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, Fraction]:
    """`(N, D)` values moved so that row `i` lies at `i / rate`, with NaN for missing rows."""
    rate, ticks = fit_clock(source, times)
    start = float(np.mean(times - ticks / float(rate)))
    first = round(start * rate)
    count = first + int(ticks[-1]) + 1
    if count < 1:
        raise InputError(f"{source}: all its times are negative; count them from the sound's start")
    check_bytes(source, max(count, int(ticks[-1])) * values[0].nbytes)
    filled = np.full((ticks[-1] + 1, values.shape[1]), np.nan)
    filled[ticks] = values
    if abs(start - first / rate) <= _ROUNDING_SECONDS:
        places = np.arange(count, dtype=np.float64) - first
    else:
        places = (sample_times(count, rate) - start) * float(rate)
    known = np.arange(len(filled))
    moved = np.column_stack([np.interp(places, known, column) for column in filled.T])
    if first > 1:  # many tools put the first sample one step in, which is no gap
        moved[places < 0] = np.nan
    return moved, rate
