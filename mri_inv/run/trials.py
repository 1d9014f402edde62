"""A run's predictions of one part of a dataset. Their frames lie on disk, not in memory."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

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


def predicted_trials(run: Run, dataset: Dataset, part: Part) -> tuple[list[Trial], float | None]:
    """The trials, and the seconds that they took for each second of sound.

    The model hears the sound around a stretch too, as it would in `predict`.
    """
    placed: list[tuple[Callable[..., Trial], slice]] = []
    taken, heard, folder = 0.0, 0.0, cache_folder()
    with Spill(folder) as predicted, Spill(folder) as sharp, Spill(folder) as actual:
        for checked in track(dataset.recordings(part), f"Predicting part {part}"):
            with front_ends_on(run.device):
                whole = dataset.whole(checked, run.model.front_end)
            trial_of = _trial_maker(run, dataset, checked, whole, part)
            stretches = dataset.split.of(part, recording=whole.recording)
            for span in unbroken(stretches):
                rows = rows_between(whole.times, span.start, span.end)
                if not len(times := whole.times[rows]):
                    continue
                for each in stretches:
                    if span.start <= each.start < span.end:
                        own = rows_between(times, each.start, each.end)
                        at = slice(actual.rows + own.start, actual.rows + own.stop)
                        placed.append((trial_of(each), at))
                actual.append(whole.targets[rows])
                began = time.perf_counter()
                for piece in run.predictor.pieces_from(whole.features, times):
                    predicted.append(piece.frames)
                    if piece.sharp is not None:
                        sharp.append(piece.sharp)
                taken += time.perf_counter() - began
                heard += _seconds_read(run, whole, span)
        spills = {"predicted": predicted, "sharp": sharp, "actual": actual}
        arrays = {name: each.array() for name, each in spills.items() if each.rows}
    trials = (make(**{name: each[at] for name, each in arrays.items()}) for make, at in placed)
    return [each for each in trials if each.mask.any()], taken / heard if heard else None


def _seconds_read(run: Run, whole: Example, span: Stretch) -> float:
    past, ahead = run.predictor.reach or (math.inf, math.inf)
    rows = rows_between(whole.times, span.start - past, span.end + ahead)
    return len(whole.times[rows]) / float(run.target.fps)


def _trial_maker(
    run: Run, dataset: Dataset, checked: CheckedRecording, whole: Example, part: Part
) -> Callable[[Stretch], Callable[..., Trial]]:
    """For a stretch of this recording: its trial, which still lacks the frames."""
    own_times = dataset.repaired.placed(checked).own_times
    labels = phones = dataset.labels.get(whole.recording, ())
    if part == "test":
        measured = np.isfinite(run.profile.widths(whole.targets[:1])).any()
        labels, phones = phones_of(dataset, checked, by_ear=bool(measured))

    def trial_of(stretch: Stretch) -> Callable[..., Trial]:
        rows, number = rows_between(whole.times, stretch.start, stretch.end), stretch.sentence
        place = f"sentence {number}" if number else f"sound at {stretch.start:.1f} s"
        return partial(
            Trial,
            f"{whole.recording}, {place}",
            whole.recording,
            times=whole.times[rows],
            mask=whole.mask[rows],
            labels=_inside(labels, stretch),
            own_times=own_times[rows],
            phones=_inside(phones, stretch),
            training_mean=run.profile.arrays["mean"],
        )

    return trial_of


def _inside(labels: Sequence[Label], stretch: Stretch) -> tuple[Label, ...]:
    return tuple(e for e in labels if e.end > stretch.start and e.start < stretch.end)
