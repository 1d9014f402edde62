"""Choosing which stretch of the test data to draw."""

from collections.abc import Sequence

import numpy as np

from mri_inv.core.example import Trial


def busiest_stretch(trials: Sequence[Trial], count: int, step: int = 1) -> tuple[int, slice]:
    """The trial, and up to `count` of its frames `step` apart, in which the speaker moves most.

    Only the real frames decide, so the choice flatters no model. Masked frames count as still.
    """
    best = (-1.0, 0, slice(0))
    for index, trial in enumerate(trials):
        frames, usable = trial.actual[::step].astype(np.float32), trial.mask[::step]
        movement = np.zeros(len(frames))
        movement[1:] = (np.diff(frames, axis=0) ** 2).sum(1) * (usable[1:] & usable[:-1])
        if len(frames):
            totals = np.convolve(movement, np.ones(min(count, len(frames))), "valid")
            start = int(totals.argmax()) * step
            if totals.max() > best[0]:
                best = (totals.max(), index, slice(start, start + count * step, step))
    return best[1:]
