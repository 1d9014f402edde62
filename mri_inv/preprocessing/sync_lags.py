"""The one lag by which each file's sound comes later than its picture.

Files that show their own lag, alone or together, teach a linear prediction of movement from
sound. Each file is then matched against a prediction that was fitted without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from mri_inv.core.clock_map import ClockMap
from mri_inv.core.ridge import ridge_path
from mri_inv.preprocessing.sync_signals import RATE, SyncSignals

MAX_LAG = 5 * RATE
LAGS = np.arange(-MAX_LAG, MAX_LAG + 1) / RATE
CLEAR = 1.5
VERY_CLEAR = 1.7
"""What a peak must reach if it was picked from many, such as from every place for a jump."""
TOLERANCE_SECONDS = 0.12
"""Lags closer than this count as one: neither rivals nor cause for a correction."""

# Lags beyond the reach are scanned only as rivals: a repeated syllable matches there as well.
_REACH_SECONDS = 4.0
_BLOCK = RATE // 2
_TAPS = np.arange(-8, 9, 2)
_FOLDS = 4
_TEACHING_ROWS = 300 * RATE
_PENALTY = 800.0

# What chance reaches was measured with the sound of other recordings, real and simulated.
_SAME_SECONDS = 0.04
_CREST = 0.7
_CHANCE_AGREEMENT = 0.7
_FLUKE_SECONDS = 2.0
_CHANCE_MATCH = 3.2
ROWS_PER_EVENT = 4
_DECOYS = 5
_SIDE_LOBE_SECONDS = 0.5
_SIDE_LOBE_WEIGHT = 0.75


@dataclass(frozen=True)
class LagPeak:
    seconds: float
    strength: float
    """Its height over that of chance and its rivals."""

    @property
    def clear(self) -> bool:
        return self.strength >= CLEAR


_NO_PEAK = LagPeak(np.nan, 0.0)


def find_lags(files: Sequence[SyncSignals]) -> list[LagPeak]:
    """The best lag of each of one speaker's files, within 4 s either way."""
    own, shared = _scan(files)
    lags = {index: peak.seconds for index, peak in enumerate(own) if peak.clear}
    if shared.clear and 2 * len(lags) < len(files):
        lags = dict.fromkeys(range(len(files)), shared.seconds) | lags
    for _ in range(2):
        matched = _match_held_out(files, lags)
        lags |= {i: _revised(lags.get(i), peak) for i, peak in matched.items() if peak.clear}
    matched = _backed_by(shared, matched)
    return [
        matched[index] if index in matched and matched[index].clear else peak
        for index, peak in enumerate(own)
    ]


def own_lag(file: SyncSignals) -> LagPeak:
    """The lag that a file shows with no other to teach it."""
    return _scan([file])[1]


def block_covariances(file: SyncSignals, size: int = _BLOCK) -> Iterator[np.ndarray]:
    """For each block of `size` rows, the `(lags, F, K)` covariance of sound and movement."""
    sound = np.pad(
        file.sound, ((MAX_LAG, max(len(file.movement) + MAX_LAG - len(file.sound), 0)), (0, 0))
    )
    for start in range(0, len(file.movement), size):
        block = file.movement[start : start + size]
        near = sound[start : start + len(block) + 2 * MAX_LAG]
        yield sliding_window_view(near, len(block), axis=0) @ block


def agreement(cross: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """At each lag, how well a linear map fitted to the other blocks predicts each block.

    For whitened signals that map is their covariance, so refitting and cross-validating it at
    every lag comes down to the products of all pairs of different blocks. `cross` is the sum of
    the blocks' covariances, and `energy` that of their squared norms.
    """
    return (np.square(cross).sum((1, 2)) - energy) / (energy + 0.1 * energy.max() + 1e-12)


def teach(teachers: Sequence[tuple[SyncSignals, ClockMap, np.ndarray]]) -> np.ndarray:
    """Ridge weights from the sound around a moment to the movement, at these rows of each file."""
    stride = 1 + sum(len(rows) for *_, rows in teachers) // _TEACHING_ROWS
    inputs = [
        context(file.sound, RATE * clock.to_sound(rows[::stride] / RATE))
        for file, clock, rows in teachers
    ]
    targets = [file.movement[rows[::stride]] for file, _, rows in teachers]
    x, y = np.concatenate(inputs), np.concatenate(targets)
    return ridge_path(x, y).solve(_PENALTY)[0] if len(x) else x.T @ y


def context(sound: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sound around each of `rows`, which may be fractions, side by side; zero past its ends."""
    sound, below = np.pad(sound, ((1, 1), (0, 0))), np.floor(rows).astype(int)
    taken = sound.take(below[:, None] + _TAPS + 1, axis=0, mode="clip")
    if (share := (rows - below).astype(np.float32)[:, None, None]).any():
        taken += share * (sound.take(below[:, None] + _TAPS + 2, axis=0, mode="clip") - taken)
    return taken.reshape(len(rows), len(_TAPS) * sound.shape[1])


def _revised(lag: float | None, peak: LagPeak) -> float:
    """Meet a nearby peak halfway, or two files that teach each other would swap their errors."""
    if lag is None or abs(peak.seconds - lag) > TOLERANCE_SECONDS:
        return peak.seconds
    return (peak.seconds + lag) / 2


def _backed_by(shared: LagPeak, peaks: dict[int, LagPeak]) -> dict[int, LagPeak]:
    """Where most files peak at the shared lag, one that just beats chance there is clear too."""
    near = [i for i, peak in peaks.items() if abs(peak.seconds - shared.seconds) < _SAME_SECONDS]
    if not shared.clear or 2 * len(near) <= len(peaks):
        return peaks
    return peaks | {
        i: replace(peaks[i], strength=CLEAR) for i in near if 1 < peaks[i].strength < CLEAR
    }


def _scan(files: Sequence[SyncSignals]) -> tuple[list[LagPeak], LagPeak]:
    """Each file's own peak, and that of all together, which shows an offset that many share."""
    own = []
    pooled_cross, pooled_energy = np.zeros(1), np.zeros(1)
    for file in files:
        cross, energy = np.zeros(1, np.float32), np.zeros(len(LAGS))
        for covariance in block_covariances(file):
            cross = cross + covariance
            energy += np.einsum("lfk,lfk->l", covariance, covariance)
        own.append(_agreement_peak(cross, energy, len(file.movement)))
        pooled_cross, pooled_energy = pooled_cross + cross, pooled_energy + energy
    rows = sum(len(file.movement) for file in files)
    return own, _agreement_peak(pooled_cross, pooled_energy, rows)


def _agreement_peak(cross: np.ndarray, energy: np.ndarray, rows: int) -> LagPeak:
    return _peak(agreement(cross, energy), _CHANCE_AGREEMENT * (1 + _FLUKE_SECONDS * RATE / rows))


def _match_held_out(files: Sequence[SyncSignals], lags: dict[int, float]) -> dict[int, LagPeak]:
    """Each file's peak against a prediction that the files in other folds have taught."""
    order = [*lags, *(index for index in range(len(files)) if index not in lags)]
    peaks: dict[int, LagPeak] = {}
    for fold in range(min(_FOLDS, len(files))):
        held_out = set(order[fold::_FOLDS])
        teachers = [
            (files[index], ClockMap(lag), np.arange(len(files[index].movement)))
            for index, lag in lags.items()
            if index not in held_out
        ]
        if teachers:
            weight = teach(teachers)
            peaks |= {index: _match_peak(files, index, weight) for index in held_out}
    return peaks


def _match_peak(files: Sequence[SyncSignals], index: int, weight: np.ndarray) -> LagPeak:
    """One file's peak, which has to beat what its neighbours' sound achieves in its place.

    That is far above chance where a speaker repeats a few syllables in a steady rhythm.
    """
    nearby = (files[(index + step) % len(files)] for step in range(min(_DECOYS + 1, len(files))))
    scores, *decoys = (_match(each.sound, files[index].movement, weight) for each in nearby)
    return _peak(scores, _CHANCE_MATCH, decoy=np.median(np.max(decoys, axis=1)))


def _match(sound: np.ndarray, movement: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The correlation of predicted and actual movement at each lag, in rough standard errors."""
    predicted = context(sound, np.arange(-MAX_LAG, len(movement) + MAX_LAG)) @ weight
    variance = ROWS_PER_EVENT * _correlate(np.square(predicted), np.square(movement))
    return _correlate(predicted, movement) / np.sqrt(variance + 0.1 * variance.max() + 1e-12)


def _correlate(longer: np.ndarray, shorter: np.ndarray) -> np.ndarray:
    return np.sum([np.correlate(a, b) for a, b in zip(longer.T, shorter.T, strict=True)], axis=0)


def _peak(scores: np.ndarray, chance: float, decoy: float = 0.0) -> LagPeak:
    """The middle of the highest peak, and its margin over chance and its rivals."""
    inner = scores[1:-1]
    tops = 1 + np.flatnonzero((inner > scores[:-2]) & (inner >= scores[2:]) & (inner > 0))
    if not len(tops):
        return _NO_PEAK
    best = tops[scores[tops].argmax()]
    height = scores[best]
    crests = ndimage.label(scores > _CREST * height)[0]
    seconds = np.average(LAGS, weights=(scores - _CREST * height) * (crests == crests[best]))
    if abs(seconds) > _REACH_SECONDS + TOLERANCE_SECONDS:
        return _NO_PEAK
    # A true peak has side lobes a syllable away, and ripples of its own that are no rivals.
    distance = np.abs(LAGS[tops] - seconds)
    weight = np.where(distance < _SIDE_LOBE_SECONDS, _SIDE_LOBE_WEIGHT, 1)
    rival = (weight * scores[tops])[distance > TOLERANCE_SECONDS].max(initial=decoy)
    # A soft maximum: a peak that only just beats each of the two is a fluke.
    bar = np.linalg.norm([rival, chance], 4)
    return LagPeak(float(seconds), float(height / bar))
