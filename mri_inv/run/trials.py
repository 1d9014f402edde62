"""A run's predictions of one part of a dataset. Their frames lie on disk, not in memory."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mri_inv.core.example import Example, Trial
from mri_inv.core.files import cache_folder
from mri_inv.core.progress import track
from mri_inv.core.recording import Label, Part
from mri_inv.core.spill import Spill
from mri_inv.core.time import rows_between
from mri_inv.corpus.splits import Stretch, unbroken
from mri_inv.features.hardware import front_ends_on
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.run.run import Run
from mri_inv.run.scored_phones import phones_of

_NO_FRAMES = np.empty((0, 0))


class _Span(NamedTuple):
    """Frames of a recording that are predicted in one go, and the trials that they make up."""

    whole: Example
    rows: slice
    trials: list[Trial]
    """They still lack their frames."""
    seconds_read: float


def predicted_trials(run: Run, dataset: Dataset, part: Part) -> tuple[list[Trial], float | None]:
    """The trials, and the seconds that they took for each second of sound.

    The model hears the sound around a stretch too, as it would in `predict`.
    """
    trials: list[Trial] = []
    taken, heard, folder = 0.0, 0.0, cache_folder()
    with Spill(folder) as predicted, Spill(folder) as sharp, Spill(folder) as actual:
        for whole, rows, own, seconds in _spans(run, dataset, part):
            trials += own
            heard += seconds
            actual.append(whole.targets[rows])
            began = time.perf_counter()
            for piece in run.predictor.pieces_from(whole.features, whole.times[rows]):
                taken += time.perf_counter() - began
                predicted.append(piece.frames)
                if piece.sharp is not None:
                    sharp.append(piece.sharp)
                began = time.perf_counter()
        if not trials:
            return [], None
        starts = np.cumsum([len(each.times) for each in trials])[:-1]
        means, actuals = (np.split(each.array(), starts) for each in (predicted, actual))
        sharps = np.split(sharp.array(), starts) if sharp.rows else [None] * len(trials)
    parts = zip(trials, means, actuals, sharps, strict=True)
    filled = (replace(each, predicted=p, actual=a, sharp=s) for each, p, a, s in parts)
    return [each for each in filled if each.mask.any()], taken / heard


def _spans(run: Run, dataset: Dataset, part: Part) -> Iterator[_Span]:
    past, ahead = run.predictor.reach or (math.inf, math.inf)
    for checked in track(dataset.recordings(part), f"Predicting part {part}"):
        with front_ends_on(run.device):
            whole = dataset.whole(checked, run.model.front_end)
        stretches = sorted(dataset.split.of(part, recording=whole.recording), key=lambda e: e.start)
        trials = _trials(run, dataset, checked, whole, stretches)
        for span in unbroken(stretches):
            if own := [each for each in trials if span.start <= each.times[0] < span.end]:
                rows = rows_between(whole.times, span.start, span.end)
                read = whole.times[rows_between(whole.times, span.start - past, span.end + ahead)]
                yield _Span(whole, rows, own, len(read) / float(run.target.fps))


def _trials(
    run: Run, dataset: Dataset, checked: CheckedRecording, whole: Example, stretches: list[Stretch]
) -> list[Trial]:
    """Those of one recording, in order, and without their frames."""
    own_times = dataset.repaired.placed(checked).own_times
    labels = phones = dataset.labels.get(whole.recording, ())
    if any(each.part == "test" for each in stretches):
        measured = np.isfinite(run.profile.widths(whole.targets[:1])).any()
        labels, phones = phones_of(dataset, checked, by_ear=bool(measured))

    def trial_of(stretch: Stretch) -> Trial:
        rows, number = rows_between(whole.times, stretch.start, stretch.end), stretch.sentence
        place = f"sentence {number}" if number else f"sound at {stretch.start:.1f} s"
        return Trial(
            f"{whole.recording}, {place}",
            whole.recording,
            predicted=_NO_FRAMES,
            actual=_NO_FRAMES,
            times=whole.times[rows],
            mask=whole.mask[rows],
            labels=_inside(labels, stretch),
            own_times=own_times[rows],
            phones=_inside(phones, stretch),
            training_mean=run.profile.arrays["mean"],
        )

    return [each for each in map(trial_of, stretches) if len(each.times)]


def _inside(labels: Sequence[Label], stretch: Stretch) -> tuple[Label, ...]:
    return tuple(e for e in labels if e.end > stretch.start and e.start < stretch.end)
