"""Sound that lies beside the wrong movement, told by the file that it fits instead."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mri_inv.core.clock_map import ClockMap
from mri_inv.preprocessing.sync_lags import (
    ROWS_PER_EVENT,
    VERY_CLEAR,
    LagPeak,
    context,
    own_lag,
    teach,
)
from mri_inv.preprocessing.sync_signals import RATE, SyncSignals

_NEIGHBOURS = 6
_ALONE_SECONDS = 8
_FITTING_ODDS = 7.0


def find_partners(files: Sequence[SyncSignals], peaks: Sequence[LagPeak]) -> dict[int, int]:
    """For files without a clear lag, another whose sound or movement fits them."""
    unclear = [index for index, peak in enumerate(peaks) if not peak.clear]
    partners = _exchanged(files, peaks, unclear) if 1 < len(unclear) < len(files) else {}
    for index in set(unclear) - set(partners):
        own = files[index]
        if len(own.movement) >= _ALONE_SECONDS * RATE:
            for other in _nearest(index, range(len(files))):
                pairs = _with_sound_of(own, files[other]), _with_sound_of(files[other], own)
                if any(own_lag(pair).strength >= VERY_CLEAR for pair in pairs):
                    partners[index] = other
                    break
    return partners


def _exchanged(
    files: Sequence[SyncSignals], peaks: Sequence[LagPeak], unclear: Sequence[int]
) -> dict[int, int]:
    """Pairs that fit each other at the usual lag, and not themselves. Short files show this too."""
    clear = [(file, peak.seconds) for file, peak in zip(files, peaks, strict=True) if peak.clear]
    weight = teach([(file, ClockMap(lag), np.arange(len(file.movement))) for file, lag in clear])
    lag = float(np.median([lag for _, lag in clear]))

    def odds(moved: int, heard: int) -> float:
        movement = files[moved].movement
        predicted = context(files[heard].sound, np.arange(len(movement)) + lag * RATE) @ weight
        return float(np.vdot(predicted, movement - predicted / 2)) / ROWS_PER_EVENT

    misfits = [index for index in unclear if odds(index, index) < 0]
    return {
        index: other
        for index in misfits
        for other in _nearest(index, misfits)
        if min(both := (odds(index, other), odds(other, index))) > 0 and sum(both) > _FITTING_ODDS
    }


def _nearest(index: int, others: Sequence[int]) -> list[int]:
    return sorted(others, key=lambda other: abs(other - index))[1 : 1 + _NEIGHBOURS]


def _with_sound_of(file: SyncSignals, other: SyncSignals) -> SyncSignals:
    return replace(file, sound=other.sound)
