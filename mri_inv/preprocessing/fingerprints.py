"""Finding one recording under two names, also when it was re-encoded, cut or joined to others.

Each 20 ms of sound gets a short hash that survives lossy coding (Haitsma and Kalker 2002). Equal
hashes propose a pair and an offset, which sound and movement must then both bear out.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import soxr
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.recording import Sound

_RATE = 50
_SAMPLE_RATE = 5000
_WINDOW = 1024
_BITS = 24
_HERTZ = (200, 2200)
_QUIET_DB = -25
_BLOCK = 4096
_THUMBNAIL = (8, 8)

_NEIGHBOURS = 4
_LEAST_VOTES = 2
_LEAST_ROWS = 25
_MOST_WRONG_BITS = 0.25
"""Other readings of one text differ in about 0.45 of their bits."""
_ALIKE_WITH_SOUND = 0.6
_ALIKE_ALONE = 0.97


class Fingerprint(NamedTuple):
    """Enough of a recording to know it again, and too little to see or hear it."""

    hashes: np.ndarray
    """One for each 20 ms of sound; 0 where that is quiet."""
    speeds: np.ndarray
    times: np.ndarray
    """How fast the picture or the coils change, and when in the sound."""


class Overlap(NamedTuple):
    """Recording `later` holds, `offset` seconds further on, what `earlier` holds."""

    earlier: int
    later: int
    offset: float


def fingerprint(frames: np.ndarray, times: np.ndarray, sound: Sound) -> Fingerprint:
    """Of `(T, H, W)` pictures or `(T, channels)` positions at these times of the sound."""
    step = max(int(len(times) / max(np.ptp(times), 1e-9) / _RATE), 1)
    frames, times = frames[::step], times[::step]
    if frames.ndim == 3:
        frames = np.array([cv2.resize(f, _THUMBNAIL, interpolation=cv2.INTER_AREA) for f in frames])
    steps = np.diff(frames.reshape(len(frames), -1).astype(np.float32), axis=0)
    speeds = np.linalg.norm(steps, axis=1)
    speeds = np.log1p(speeds * len(speeds) / (speeds.sum() + 1e-9))  # or one leap would decide
    return Fingerprint(_hashes(sound), speeds.astype(np.float16), times[1:].astype(np.float32))


def find_overlaps(prints: Sequence[Fingerprint]) -> list[Overlap]:
    """Every pair of recordings that share a stretch."""
    found = {
        (each.earlier, each.later): each for each in _proposed(prints) if _borne_out(prints, each)
    }
    return sorted(({(each.earlier, each.later): each for each in _twins(prints)} | found).values())


def holds_sound(prints: Sequence[Fingerprint], sound: Sound) -> bool:
    """Whether half a second or more of `sound` is in one of these recordings."""
    every = [*prints, Fingerprint(_hashes(sound), np.zeros(0), np.zeros(0))]
    return any(
        len(_shared_rows(every, each)) for each in _proposed(every) if each.later == len(prints)
    )


def to_arrays(prints: Sequence[Fingerprint]) -> dict[str, np.ndarray]:
    columns = dict(zip(Fingerprint._fields, zip(*prints, strict=True), strict=True))
    lengths = np.array([[len(part) for part in each] for each in prints])
    return {name: np.concatenate(parts) for name, parts in columns.items()} | {"lengths": lengths}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[Fingerprint]:
    ends = arrays["lengths"].cumsum(0).T
    columns = (
        np.split(arrays[name], at[:-1]) for name, at in zip(Fingerprint._fields, ends, strict=True)
    )
    return [Fingerprint(*parts) for parts in zip(*columns, strict=True)]


def _hashes(sound: Sound) -> np.ndarray:
    """Each bit says whether one band has gained on the next."""
    samples = soxr.resample(sound.samples, sound.sample_rate, _SAMPLE_RATE, quality="LQ")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)
    windows, taper = windows[:: _SAMPLE_RATE // _RATE], np.hanning(_WINDOW).astype(np.float32)
    edges = np.rint(np.geomspace(*_HERTZ, _BITS + 2) * _WINDOW / _SAMPLE_RATE).astype(int)
    bands = np.concatenate(
        [
            np.add.reduceat(np.abs(fft.rfft(block * taper)) ** 2, edges, axis=1)[:, :-1]
            for block in np.split(windows, range(_BLOCK, len(windows), _BLOCK))
        ]
    )
    slopes = np.diff(np.log(bands + 1e-20), axis=1)
    rising = np.diff(slopes, axis=0, prepend=slopes[:1]) > 0
    power = bands.sum(1)
    loud = power > np.quantile(power, 0.95) * 10 ** (_QUIET_DB / 10)
    return (rising @ 2 ** np.arange(_BITS) * loud).astype(np.uint32)


def _proposed(prints: Sequence[Fingerprint]) -> Iterator[Overlap]:
    """For each pair with equal hashes, the offset that most of them lie at."""
    hashes = np.concatenate([each.hashes for each in prints])
    owners = np.repeat(np.arange(len(prints)), [len(each.hashes) for each in prints])
    rows = np.concatenate([np.arange(len(each.hashes)) for each in prints])
    order = np.argsort(hashes, kind="stable")[np.sum(hashes == 0) :]
    votes = []
    for step in range(1, _NEIGHBOURS + 1):
        a, b = order[:-step], order[step:]
        equal = (hashes[a] == hashes[b]) & (owners[a] != owners[b])
        votes.append(np.column_stack([owners[a], owners[b], rows[b] - rows[a]])[equal])
    pairs, counts = np.unique(np.concatenate(votes), axis=0, return_counts=True)
    ranked = pairs[np.argsort(counts, kind="stable")[np.sum(counts < _LEAST_VOTES) :]].tolist()
    for (earlier, later), offset in {(a, b): offset for a, b, offset in ranked}.items():
        yield Overlap(earlier, later, offset / _RATE)


def _shared_rows(prints: Sequence[Fingerprint], overlap: Overlap) -> np.ndarray:
    """Those of the earlier recording that the later covers; none unless they sound alike."""
    first, second = prints[overlap.earlier].hashes, prints[overlap.later].hashes
    shift = round(overlap.offset * _RATE)
    rows = np.arange(max(-shift, 0), min(len(first), len(second) - shift))
    a, b = first[rows], second[rows + shift]
    wrong = np.bitwise_count(a ^ b)[(a > 0) & (b > 0)]
    alike = len(wrong) >= _LEAST_ROWS and wrong.mean() <= _MOST_WRONG_BITS * _BITS
    return rows if alike else rows[:0]


def _borne_out(prints: Sequence[Fingerprint], overlap: Overlap) -> bool:
    """The sound alone would not do: a scanner's own noise is the same in all its recordings."""
    first, second, rows = (
        prints[overlap.earlier],
        prints[overlap.later],
        _shared_rows(prints, overlap),
    )
    if not (len(rows) and len(first.times) and len(second.times)):
        return False
    speeds = [
        np.interp(rows / _RATE + offset, each.times, each.speeds)
        for each, offset in ((first, 0), (second, overlap.offset))
    ]
    return _likeness(gaussian_filter1d(np.array(speeds), 2))[0, 1] > _ALIKE_WITH_SOUND


def _twins(prints: Sequence[Fingerprint]) -> Iterator[Overlap]:
    """Pairs with the same movement from end to end, whatever became of their sound."""
    by_length = defaultdict(list)
    for index, each in enumerate(prints):
        by_length[len(each.speeds)].append(index)
    for length, group in by_length.items():
        if length >= _LEAST_ROWS:
            alike = _likeness(np.array([prints[index].speeds for index in group])) > _ALIKE_ALONE
            for a, b in np.take(group, np.argwhere(np.triu(alike, 1))).tolist():
                yield Overlap(a, b, float(np.median(prints[b].times - prints[a].times)))


def _likeness(rows: np.ndarray) -> np.ndarray:
    """The correlation of each pair of rows; 0 for a row that never changes."""
    centred = rows - rows.mean(1, keepdims=True, dtype=np.float64)
    units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return units @ units.T
