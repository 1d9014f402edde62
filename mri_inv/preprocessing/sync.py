"""How each of a speaker's files must be retimed for its sound and its movement to agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mri_inv.core.clock_map import ClockMap, Jump
from mri_inv.preprocessing.sync_guesses import first_guesses
from mri_inv.preprocessing.sync_lags import TOLERANCE_SECONDS, VERY_CLEAR, LagPeak, find_lags
from mri_inv.preprocessing.sync_partners import find_partners
from mri_inv.preprocessing.sync_paths import LagPath, follow
from mri_inv.preprocessing.sync_signals import RATE, Summary, SyncSignals, shared_signals, summarise

__all__ = ["Offset", "estimate_offsets", "summarise"]

_ROUNDS = 3
_NATURAL_LEADS = (-0.06, 0.12)
_USUAL_LEAD = 0.03
_LEAD_ERROR = 0.02
_MISMATCH_ODDS = -4.0
_ODDS_FOR_A_JUMP = 8.0


@dataclass(frozen=True)
class Offset:
    """What was found for one file."""

    seconds: float | None
    """By how much the sound mostly comes later than the picture. None is undetermined."""
    confidence: float
    """From 0 to 1: by what share the best lag beats both chance and every other lag."""
    clock: ClockMap = ClockMap()
    """The repair, which leaves the sound the lead of the speaker's clean files."""
    mismatched: bool = False
    """The sound does not belong to this movement."""
    partner: int | None = None
    """The file whose sound or movement fits this one instead."""


def estimate_offsets(summaries: Sequence[Summary]) -> list[Offset]:
    """The offsets of one speaker's files, from `summarise`."""
    if not summaries:
        return []
    files = shared_signals(summaries)
    peaks = find_lags(files)
    paths = _paths(files, peaks)
    clocks, peaks = _confirmed(files, paths, peaks)
    lead = _natural_lead(clocks, peaks)
    partners = find_partners(_retimed(files, clocks), peaks)
    taught = any(peak.clear for peak in peaks)
    offsets = []
    for index, (clock, peak) in enumerate(zip(clocks, peaks, strict=True)):
        confidence = round(1 - 1 / max(peak.strength, 1), 2)
        if peak.clear:
            lag = replace(clock, shift=peak.seconds).usual_shift(len(files[index].movement) / RATE)
            offsets.append(Offset(round(lag, 3), confidence, _repair(clock, peak.seconds - lead)))
        elif index in partners or (taught and paths[index].odds < _MISMATCH_ODDS):
            offsets.append(Offset(None, confidence, mismatched=True, partner=partners.get(index)))
        else:
            offsets.append(Offset(None, confidence, _repair(clock, 0)))
    return offsets


def _retimed(files: Sequence[SyncSignals], clocks: Sequence[ClockMap]) -> list[SyncSignals]:
    return [file.retimed(clock) for file, clock in zip(files, clocks, strict=True)]


def _paths(files: Sequence[SyncSignals], peaks: Sequence[LagPeak]) -> list[LagPath]:
    """The best paths that come from the clear lags, or from a guess."""
    clear = {index: ClockMap(peak.seconds) for index, peak in enumerate(peaks) if peak.clear}
    level, *others = first_guesses(files)
    attempts = [_settled(files, taught) for taught in (clear or level, *others)]
    return max(attempts, key=lambda paths: sum(max(path.odds, 0) for path in paths))


def _settled(files: Sequence[SyncSignals], taught: Mapping[int, ClockMap]) -> list[LagPath]:
    """Learn from the clocks found so far and find them anew, unless all are constant."""
    for _ in range(_ROUNDS):
        paths = follow(files, taught)
        if all(path.clock.is_constant for path in paths):
            break
        taught = {i: path.clock for i, path in enumerate(paths) if path.odds > 0} or taught
    return paths


def _confirmed(
    files: Sequence[SyncSignals], paths: Sequence[LagPath], peaks: Sequence[LagPeak]
) -> tuple[list[ClockMap], list[LagPeak]]:
    """The stretches and jumps after which a file has one clear lag, and each file's lag then."""
    # With enough jumps, any sound can be made to fit a little everywhere.
    clocks = [
        replace(path.clock, shift=0.0)
        if path.odds >= _ODDS_FOR_A_JUMP * len(path.clock.jumps) or not path.clock.jumps
        else ClockMap()
        for path in paths
    ]
    if all(clock.is_constant for clock in clocks):
        return clocks, list(peaks)
    after = find_lags(_retimed(files, clocks))
    sure = [
        peak.strength >= VERY_CLEAR if clock.jumps else peak.clear
        for clock, peak in zip(clocks, after, strict=True)
    ]
    # A file too short to confirm anything still has the rate that most files share.
    usual, count = Counter(clocks).most_common(1)[0]
    shared = count > len(files) / 2 and any(
        confirmed and clock == usual for clock, confirmed in zip(clocks, sure, strict=True)
    )
    kept = [
        (clock, new) if confirmed or (shared and clock == usual) else (ClockMap(), old)
        for clock, confirmed, old, new in zip(clocks, sure, peaks, after, strict=True)
    ]
    return [clock for clock, _ in kept], [peak for _, peak in kept]


def _natural_lead(clocks: Sequence[ClockMap], peaks: Sequence[LagPeak]) -> float:
    """By how much articulation leads sound in the clean files, or else as the others start."""
    natural = [
        (clock.is_constant, peak.seconds)
        for clock, peak in zip(clocks, peaks, strict=True)
        if peak.clear and _NATURAL_LEADS[0] <= peak.seconds <= _NATURAL_LEADS[1]
    ]
    leads = [lag for clean, lag in natural if clean] or [lag for _, lag in natural]
    return float(np.median(leads or [_USUAL_LEAD]))


def _repair(clock: ClockMap, shift: float) -> ClockMap:
    """`clock` with this shift, unless it is too small to matter, in whole milliseconds."""
    least = TOLERANCE_SECONDS if clock.is_constant else _LEAD_ERROR
    return ClockMap(
        round(shift, 3) if abs(shift) > least else 0.0,
        round(clock.stretch, 7),
        tuple(Jump(round(at, 3), round(seconds, 3)) for at, seconds in clock.jumps),
    )
