"""How much later than its picture each file's sound comes.

Files that show their own offset, alone or together, teach a linear prediction of movement from
sound. Each file is then matched against a prediction that was fitted without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from mri_inv.core.ridge import ridge_path
from mri_inv.preprocessing.sync_signals import RATE, Signals, Summary, shared_signals, summarise

__all__ = ["Offset", "estimate_offsets", "summarise"]

_REACH_SECONDS = 2.0
# Lags beyond the reach are scanned only as rivals: a repeated syllable matches there as well.
_SCAN = 5 * RATE
_LAGS = np.arange(-_SCAN, _SCAN + 1) / RATE
_BLOCK = RATE // 2
_TAPS = np.arange(-8, 9, 2)
_FOLDS = 4
_TEACHING_ROWS = 300 * RATE
_PENALTY = 1000.0

# What chance reaches was measured with the sound of other recordings, real and simulated.
_CLEAR = 1.5
_SAME_SECONDS = 0.04
_CREST = 0.7
_CHANCE_AGREEMENT = 0.7
_FLUKE_SECONDS = 2.0
_CHANCE_MATCH = 3.2
_ROWS_PER_EVENT = 4
_DECOYS = 5
_SIDE_LOBE_SECONDS = 0.5
_SIDE_LOBE_WEIGHT = 0.75

_NATURAL_LEADS = (-0.06, 0.12)
_USUAL_LEAD = 0.03
_TOLERANCE_SECONDS = 0.12
"""Lags closer than this count as one: neither rivals nor cause for a correction."""


@dataclass(frozen=True)
class Offset:
    """What was found for one file."""

    seconds: float | None
    """By how much the sound comes later than the picture. None is undetermined, not in sync."""
    confidence: float
    """From 0 to 1: by what share the best lag beats both chance and every other lag."""
    correction: float
    """How much earlier to play the sound, which leaves it the lead of the speaker's clean files."""


@dataclass(frozen=True)
class _Peak:
    seconds: float
    strength: float
    """Its height over that of chance and its rivals."""

    @property
    def clear(self) -> bool:
        return self.strength >= _CLEAR


_NO_PEAK = _Peak(np.nan, 0.0)


def estimate_offsets(summaries: Sequence[Summary]) -> list[Offset]:
    """The offsets, within 2 s either way, of one speaker's files from `summarise`."""
    if not summaries:
        return []
    files = shared_signals(summaries)
    own, shared = _scan(files)
    lags = {index: peak.seconds for index, peak in enumerate(own) if peak.clear}
    if shared.clear and 2 * len(lags) < len(files):
        lags = dict.fromkeys(range(len(files)), shared.seconds) | lags
    for _ in range(2):
        matched = _match_held_out(files, lags)
        lags |= {i: _revised(lags.get(i), peak) for i, peak in matched.items() if peak.clear}
    matched = _backed_by(shared, matched)
    peaks = [
        matched[index] if index in matched and matched[index].clear else peak
        for index, peak in enumerate(own)
    ]
    lead = _natural_lead([peak.seconds for peak in peaks if peak.clear])
    return [_offset(peak, lead) for peak in peaks]


def _revised(lag: float | None, peak: _Peak) -> float:
    """Meet a nearby peak halfway, or two files that teach each other would swap their errors."""
    if lag is None or abs(peak.seconds - lag) > _TOLERANCE_SECONDS:
        return peak.seconds
    return (peak.seconds + lag) / 2


def _backed_by(shared: _Peak, peaks: dict[int, _Peak]) -> dict[int, _Peak]:
    """Where most files peak at the shared lag, one that just beats chance there is clear too."""
    near = [i for i, peak in peaks.items() if abs(peak.seconds - shared.seconds) < _SAME_SECONDS]
    if not shared.clear or 2 * len(near) <= len(peaks):
        return peaks
    return peaks | {
        i: replace(peaks[i], strength=_CLEAR) for i in near if 1 < peaks[i].strength < _CLEAR
    }


def _scan(files: Sequence[Signals]) -> tuple[list[_Peak], _Peak]:
    """Each file's own peak, and that of all together, which shows an offset that many share."""
    own = []
    pooled_cross, pooled_energy = np.zeros(1), np.zeros(1)
    for file in files:
        cross, energy = _block_covariances(file)
        own.append(_agreement_peak(cross, energy, len(file.movement)))
        pooled_cross, pooled_energy = pooled_cross + cross, pooled_energy + energy
    rows = sum(len(file.movement) for file in files)
    return own, _agreement_peak(pooled_cross, pooled_energy, rows)


def _block_covariances(file: Signals) -> tuple[np.ndarray, np.ndarray]:
    """At each lag, the sum of each block's sound-movement covariance, and of its squared norm."""
    sound = _padded(file.sound, len(file.movement))
    cross = np.zeros((len(_LAGS), sound.shape[1], file.movement.shape[1]), np.float32)
    energy = np.zeros(len(_LAGS))
    for start in range(0, len(file.movement), _BLOCK):
        block = file.movement[start : start + _BLOCK]
        near = sound[start : start + len(block) + 2 * _SCAN]
        covariance = sliding_window_view(near, len(block), axis=0) @ block
        cross += covariance
        energy += np.einsum("lfk,lfk->l", covariance, covariance)
    return cross, energy


def _agreement_peak(cross: np.ndarray, energy: np.ndarray, rows: int) -> _Peak:
    """The lag at which a linear map fitted to the other blocks best predicts each block.

    For whitened signals that map is their covariance, so refitting and cross-validating it at
    every lag comes down to the products of all pairs of different blocks.
    """
    pairs = np.square(cross).sum((1, 2)) - energy
    chance = _CHANCE_AGREEMENT * (1 + _FLUKE_SECONDS * RATE / rows)
    return _peak(pairs / (energy + 0.1 * energy.max() + 1e-12), chance)


def _match_held_out(files: Sequence[Signals], lags: dict[int, float]) -> dict[int, _Peak]:
    """Each file's peak against a prediction that the files in other folds have taught."""
    order = [*lags, *(index for index in range(len(files)) if index not in lags)]
    peaks: dict[int, _Peak] = {}
    for fold in range(min(_FOLDS, len(files))):
        held_out = set(order[fold::_FOLDS])
        teachers = [(files[index], lag) for index, lag in lags.items() if index not in held_out]
        if teachers:
            weight = _fit(teachers)
            peaks |= {index: _match_peak(files, index, weight) for index in held_out}
    return peaks


def _fit(teachers: Sequence[tuple[Signals, float]]) -> np.ndarray:
    """Ridge weights from the sound around a moment to the movement at that moment."""
    stride = 1 + sum(len(file.movement) for file, _ in teachers) // _TEACHING_ROWS
    inputs = [
        _context(_advanced(file.sound, lag), np.arange(0, len(file.movement), stride))
        for file, lag in teachers
    ]
    targets = [file.movement[::stride] for file, _ in teachers]
    return ridge_path(np.concatenate(inputs), np.concatenate(targets)).solve(_PENALTY)[0]


def _match_peak(files: Sequence[Signals], index: int, weight: np.ndarray) -> _Peak:
    """One file's peak, which has to beat what its neighbours' sound achieves in its place.

    That is far above chance where a speaker repeats a few syllables in a steady rhythm.
    """
    nearby = (files[(index + step) % len(files)] for step in range(min(_DECOYS + 1, len(files))))
    scores, *decoys = (_match(each.sound, files[index].movement, weight) for each in nearby)
    return _peak(scores, _CHANCE_MATCH, decoy=np.median(np.max(decoys, axis=1)))


def _match(sound: np.ndarray, movement: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The correlation of predicted and actual movement at each lag, in rough standard errors."""
    predicted = _context(sound, np.arange(-_SCAN, len(movement) + _SCAN)) @ weight
    variance = _ROWS_PER_EVENT * _correlate(np.square(predicted), np.square(movement))
    return _correlate(predicted, movement) / np.sqrt(variance + 0.1 * variance.max() + 1e-12)


def _correlate(longer: np.ndarray, shorter: np.ndarray) -> np.ndarray:
    return np.sum([np.correlate(a, b) for a, b in zip(longer.T, shorter.T, strict=True)], axis=0)


def _padded(sound: np.ndarray, length: int) -> np.ndarray:
    """The sound from a whole scan before the start until at least one after `length`."""
    return np.pad(sound, ((_SCAN, max(length + _SCAN - len(sound), 0)), (0, 0)))


def _advanced(sound: np.ndarray, seconds: float) -> np.ndarray:
    """The sound played earlier by any fraction of a row."""
    rows = np.arange(len(sound))
    return np.transpose([np.interp(rows + seconds * RATE, rows, each, 0, 0) for each in sound.T])


def _context(sound: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sound around each of `rows`, side by side; zero beyond its ends."""
    sound = np.pad(sound, ((1, 1), (0, 0)))
    return sound.take(rows[:, None] + _TAPS + 1, axis=0, mode="clip").reshape(len(rows), -1)


def _peak(scores: np.ndarray, chance: float, decoy: float = 0.0) -> _Peak:
    """The middle of the highest peak, and its margin over chance and its rivals."""
    inner = scores[1:-1]
    tops = 1 + np.flatnonzero((inner > scores[:-2]) & (inner >= scores[2:]) & (inner > 0))
    if not len(tops):
        return _NO_PEAK
    best = tops[scores[tops].argmax()]
    height = scores[best]
    crests = ndimage.label(scores > _CREST * height)[0]
    seconds = np.average(_LAGS, weights=(scores - _CREST * height) * (crests == crests[best]))
    if abs(seconds) > _REACH_SECONDS + _TOLERANCE_SECONDS:
        return _NO_PEAK
    # A true peak has side lobes a syllable away, and ripples of its own that are no rivals.
    distance = np.abs(_LAGS[tops] - seconds)
    weight = np.where(distance < _SIDE_LOBE_SECONDS, _SIDE_LOBE_WEIGHT, 1)
    rival = (weight * scores[tops])[distance > _TOLERANCE_SECONDS].max(initial=decoy)
    # A soft maximum: a peak that only just beats each of the two is a fluke.
    bar = np.linalg.norm([rival, chance], 4)
    return _Peak(float(seconds), float(height / bar))


def _natural_lead(offsets: Sequence[float]) -> float:
    """By how much articulation leads sound in the speaker's clean files."""
    clean = [each for each in offsets if _NATURAL_LEADS[0] <= each <= _NATURAL_LEADS[1]]
    return float(np.median(clean)) if clean else _USUAL_LEAD


def _offset(peak: _Peak, lead: float) -> Offset:
    confidence = round(1 - 1 / max(peak.strength, 1), 2)
    if not peak.clear:
        return Offset(None, confidence, 0.0)
    error = peak.seconds - lead
    correction = error if abs(error) > _TOLERANCE_SECONDS else 0.0
    return Offset(round(peak.seconds, 3), confidence, round(correction, 3))
