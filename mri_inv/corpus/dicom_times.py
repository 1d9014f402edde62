"""The order, rate and times of the frames of one DICOM slice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np
from pydicom.valuerep import DT, TM

from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.frame_clock import frame_clock, numbered_ticks
from mri_inv.corpus.limits import FRAME_RATES

Tags = Mapping[str, Any]

_DAY = 24 * 3600
_SAME_RATE = 0.02
_STAMPS = {
    "FrameAcquisitionDateTime": DT,
    "FrameReferenceDateTime": DT,
    "AcquisitionDateTime": DT,
    "AcquisitionTime": TM,
}


@dataclass(frozen=True)
class FrameTiming:
    order: np.ndarray
    fps: Fraction | None
    ticks: np.ndarray | None
    """The places of the frames, once they are in `order`."""
    notes: tuple[str, ...] = ()


def time_frames(source: Source, frames: Sequence[Tags]) -> FrameTiming:
    """By the first kind of time stamp that keeps a steady rate, and else by the frames' numbers."""
    first = frames[0]
    stated = [exact_rate(1000 / float(first["FrameTime"]))] if first.get("FrameTime") else []
    notes: tuple[str, ...] = ()
    for keyword, times in _times(frames):
        order = np.argsort(times, kind="stable")
        clock = frame_clock(source, times[order], stated)
        if not clock or clock.fps > FRAME_RATES[1]:
            continue
        if stated and abs(clock.fps / stated[0] - 1) > _SAME_RATE:
            notes = (f"FrameTime is used, though {keyword} gives {float(clock.fps):.2f} fps",)
        elif clock.even or keyword == "FrameTimeVector":
            return FrameTiming(order, clock.fps, clock.ticks)
    cine = Fraction(int(first["CineRate"])) if first.get("CineRate") else None
    order, ticks = _by_number(source, frames)
    return FrameTiming(order, stated[0] if stated else cine, ticks, notes)


def _times(frames: Sequence[Tags]) -> Iterator[tuple[str, np.ndarray]]:
    """Each kind of time that all the frames have, in seconds."""
    steps = np.array(frames[0].get("FrameTimeVector", ()), np.float64)
    if steps.size == len(frames):
        yield "FrameTimeVector", steps.cumsum() / 1000
    for keyword, parse in _STAMPS.items():
        if all(keyword in each for each in frames):
            times = np.array([_time_of_day(parse(str(each[keyword]))) for each in frames])
            yield keyword, (times - times[0] + _DAY / 2) % _DAY  # across midnight too
    if all("TriggerTime" in each for each in frames):
        times = np.array([float(each["TriggerTime"]) for each in frames]) / 1000
        # This one restarts at each trigger, so it cannot put frames in order.
        if (np.diff(times[np.lexsort((times, _instances(frames)))]) > 0).all():
            yield "TriggerTime", times


def _time_of_day(moment: Any) -> float:
    """Seconds after midnight, in UTC if the stamp has a time zone."""
    zone = (moment.utcoffset() or timedelta()).total_seconds()
    return moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6 - zone


def _instances(frames: Sequence[Tags]) -> np.ndarray:
    return np.array([int(each.get("InstanceNumber", 0)) for each in frames])


def _by_number(source: Source, frames: Sequence[Tags]) -> tuple[np.ndarray, np.ndarray | None]:
    """The order of the frames, and their places if each has a number of its own."""
    instances = _instances(frames)
    positions = np.array([int(each.get("TemporalPositionIndex", 0)) for each in frames])
    if len(set(positions)) == len(frames):
        return np.argsort(positions), numbered_ticks(source, sorted(positions))
    order = np.argsort(instances, kind="stable")
    if not np.ptp(instances):
        return order, None
    numbers, counts = np.unique(instances, return_counts=True)
    if int(frames[0].get("NumberOfFrames", 1)) == 1 or np.ptp(counts[:-1]):
        return order, numbered_ticks(source, sorted(instances))
    starts = numbered_ticks(source, list(numbers)) * counts[0]  # a series of multi-frame files
    return order, np.concatenate([at + np.arange(n) for at, n in zip(starts, counts, strict=True)])
