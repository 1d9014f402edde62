"""How close a model's predictions are to the recordings: overall, per trial and per phone."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mri_inv.core.blocks import blocks
from mri_inv.core.errors import InputError
from mri_inv.core.example import Trial
from mri_inv.core.target import Target
from mri_inv.core.time import rows_between
from mri_inv.evaluation.bootstrap import Interval, interval, resampling_counts
from mri_inv.evaluation.kind import Scoring, scoring_of
from mri_inv.evaluation.sums import Sums, column_rmse

Measures = dict[str, Any]
"""The count of `frames`, and each measure as a float, or None where it is undefined."""

_COPIES = 4
"""Scoring holds so many more copies of a block than other work does."""


@dataclass(frozen=True)
class Scores:
    """One model's results on one test set. `docs/metrics.md` defines the measures."""

    target: Target
    headline: str
    """The name of the measure that ranks models."""
    overall: Measures
    """Over all unmasked frames, pauses included."""
    intervals: dict[str, Interval | None]
    speech: Measures | None
    """Over the frames inside a labelled phone; None without labels."""
    channels: dict[str, Measures]
    """Empty for images."""
    trials: list[Measures]
    """Each also holds the trial's `name`."""
    phones: dict[str, Measures]
    rmse_map: np.ndarray
    """The RMSE of each pixel or channel, in the shape of one frame."""
    replicates: dict[str, np.ndarray]
    """Each overall measure in each bootstrap sample."""
    fingerprint: tuple[int, ...]
    """Checksums of the trials' real frames. Scores are comparable when these agree."""
    model_labelled: bool = False
    """Whether the listener timed any of the labels."""

    @property
    def error(self) -> float:
        """The headline error, in the target's unit."""
        return self.overall[self.headline]

    def summary(self) -> dict[str, Any]:
        """The overall measures and their breakdowns, ready for JSON."""
        return {
            "unit": self.target.unit,
            **self.overall,
            "intervals": {name: each and list(each) for name, each in self.intervals.items()},
            "speech": self.speech,
            "channels": self.channels,
            "phones": self.phones,
            "model_labelled": self.model_labelled,
            "trials": self.trials,
        }


def score(trials: Sequence[Trial], target: Target, training_mean: np.ndarray) -> Scores:
    """Score the unmasked frames of `trials`.

    `training_mean` is the `(D,)` mean training frame, which `explained` is measured against.
    """
    trials = [trial for trial in trials if trial.mask.any()]
    if not trials:
        raise InputError("The test recordings hold no usable frames; run `mri-inv check` on them.")
    phones = sorted({label.phone for trial in trials for label in trial.labels} - {""})
    scoring = scoring_of(target)
    by_trial: list[Sums] = []
    by_phone: Sums = {}
    for trial in trials:
        groups = np.vstack([trial.mask, _phone_frames(trial, phones)])
        sums = _sums(scoring, trial, groups, training_mean)
        by_trial.append({name: term[0].copy() for name, term in sums.items()})
        by_phone = {name: by_phone.get(name, 0) + term[1:] for name, term in sums.items()}
    stacked = {name: np.stack([each[name] for each in by_trial]) for name in by_phone}
    total = _pooled(stacked)
    replicates = _replicates(stacked, scoring)
    heard = zip(phones, _rows(by_phone, scoring), strict=True)
    return Scores(
        target=target,
        headline=scoring.headline,
        overall=_rows(total, scoring)[0],
        intervals={name: interval(each, len(trials)) for name, each in replicates.items()},
        speech=_rows(_pooled(by_phone), scoring)[0] if by_phone["frames"].any() else None,
        channels=_channels(total, scoring),
        trials=[
            {"name": trial.name, **row}
            for trial, row in zip(trials, _rows(stacked, scoring), strict=True)
        ],
        phones={phone: row for phone, row in heard if row["frames"]},
        rmse_map=column_rmse(total).reshape(target.shape),
        replicates=replicates,
        fingerprint=tuple(zlib.crc32(np.float32(t.actual[t.mask]).tobytes()) for t in trials),
        model_labelled=any(label.model_labelled for trial in trials for label in trial.labels),
    )


def _sums(scoring: Scoring, trial: Trial, groups: np.ndarray, training_mean: np.ndarray) -> Sums:
    """Block by block. Each has its neighbours beside it for the jitter, but does not count them."""
    total: Sums = {}
    for rows in blocks(len(trial.times), _COPIES * training_mean.size):
        wider = slice(max(rows.start - 1, 0), rows.stop + 1)
        numbers = np.arange(len(trial.times))[wider]
        own = groups[:, wider] & (numbers >= rows.start) & (numbers < rows.stop)
        part = {name: getattr(trial, name)[wider] for name in ("predicted", "actual", "mask")}
        for name, term in scoring.sums(replace(trial, **part), own, training_mean).items():
            total[name] = total.get(name, 0) + term
    return total


def _phone_frames(trial: Trial, phones: list[str]) -> np.ndarray:
    """Boolean `(phones, T)`: the one phone, if any, that each frame's time falls in."""
    index = np.full(len(trial.times), -1)
    for label in trial.labels:
        if label.phone:
            frames = rows_between(trial.times, label.start, label.end)
            index[frames] = phones.index(label.phone)
    return index == np.arange(len(phones))[:, None]


def _pooled(sums: Sums) -> Sums:
    return {name: term.sum(0, keepdims=True) for name, term in sums.items()}


def _replicates(by_trial: Sums, scoring: Scoring) -> dict[str, np.ndarray]:
    """Bootstrap values, centred on the estimate: repeating trials biases a mean of roots low."""
    counts = resampling_counts(len(by_trial["frames"]))
    parts = [
        scoring.measures({name: counts[rows] @ term for name, term in by_trial.items()})
        for rows in blocks(len(counts), _COPIES * by_trial["squared"].shape[1])
    ]
    estimates = scoring.measures(_pooled(by_trial))
    samples = {name: np.concatenate([each[name] for each in parts]) for name in estimates}
    return {name: each - each.mean() + estimates[name] for name, each in samples.items()}


def _rows(sums: Sums, scoring: Scoring) -> list[Measures]:
    values = scoring.measures(sums)
    return [
        {"frames": int(frames)}
        | {
            name: float(each[row]) if np.isfinite(each[row]) else None
            for name, each in values.items()
        }
        for row, frames in enumerate(sums["frames"][:, 0])
    ]


def _channels(total: Sums, scoring: Scoring) -> dict[str, Measures]:
    """The measures of each column that has a name."""
    names = scoring.target.channels
    alone = {key: np.resize(term, (len(names), 1)) for key, term in total.items()}
    return dict(zip(names, _rows(alone, scoring), strict=True))
