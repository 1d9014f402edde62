"""Predictions together with the frames that were recorded, each at its own file's time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.core.recording import Label, Recording, Sound, Speaker
from mri_inv.features.conditioning import Conditioning, band_limit
from mri_inv.models.predictor import Piece
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import say_problems
from mri_inv.preprocessing.repair import sound_of
from mri_inv.run.held_out import repaired_as_fitted
from mri_inv.run.prediction import ActualFrames, Prediction
from mri_inv.run.run import Run
from mri_inv.run.words import timed_phones

TEST_DATA = "the test data"


def predict_with_actual(
    run: Run, audio: Path, movement: Path, labels: Path | None = None, text: str | None = None
) -> Prediction:
    """The prediction from all of `audio`, with the nearest repaired frame of its recording.

    It is never guided: `labels` or `text` only name the phones.
    """
    run.require_speaker()
    manifest = run.manifest
    recording = Recording(
        movement.stem, movement, audio, labels, fps=manifest.stated_fps, sensors=manifest.sensors
    )
    dataset = repaired_as_fitted(
        run, Speaker(manifest.plan.speaker, run.target.kind, "folder", (recording,))
    )
    say_problems(dataset.repaired.problems)
    prediction, placed = run.predict(audio), dataset.repaired.placed(dataset.repaired.with_sound[0])
    rows = np.searchsorted((placed.times[1:] + placed.times[:-1]) / 2, prediction.times)
    near = np.abs(placed.times[rows] - prediction.times) < 0.75 / float(run.target.fps)
    recorded = ActualFrames(placed.values[rows], placed.mask[rows] & near, placed.own_times[rows])
    timed = (
        dataset.labels[recording.name]
        if text is None
        else timed_phones(prediction.sound, str(audio), text)
    )
    return replace(prediction, recorded=recorded, labels=timed)


def join_trials(run: Run, dataset: Dataset, trials: Sequence[Trial]) -> Prediction:
    """Trials one after another. A video plays them so, each with its own sound and labels."""
    target, rate = run.target, run.manifest.conditioning.sample_rate
    recordings = {each.name: each for each in dataset.repaired.speaker.recordings}

    @lru_cache(maxsize=1)  # The trials of one recording follow each other.
    def resampled(name: str) -> np.ndarray:
        return band_limit(sound_of(recordings[name]), Conditioning(rate, rate / 2)).samples

    counts = [len(trial.times) for trial in trials]
    firsts, times = np.cumsum([0, *counts]), target.times(sum(counts))
    edges = np.rint(firsts / float(target.fps) * rate).astype(int)
    samples, labels = np.zeros(edges[-1], np.float32), list[Label]()
    for trial, first, start, stop in zip(trials, firsts, edges, edges[1:], strict=False):
        moved, sound = times[first] - trial.times[0], resampled(trial.recording)
        source = np.arange(start, stop) - round(moved * rate)
        samples[start:stop] = np.where(source < 0, 0, sound.take(source, mode="clip"))
        labels += [
            replace(
                each,
                start=max(each.start + moved, start / rate),
                end=min(each.end + moved, stop / rate),
            )
            for each in trial.labels
        ]
    recorded = ActualFrames(
        np.concatenate([trial.actual for trial in trials]),
        np.concatenate([trial.mask for trial in trials]),
        np.concatenate([trial.movement_times for trial in trials]),
    )
    return Prediction(
        run.profile,
        Sound(samples, rate),
        np.concatenate([trial.times for trial in trials]),
        lambda: (Piece(trial.predicted, trial.sharp) for trial in trials),
        recorded,
        tuple(labels),
        trials,
        name=TEST_DATA,
    )
