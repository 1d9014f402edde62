"""One run's predictions and scores, and its entry in a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.evaluation.closures import ClosureScores
from mri_inv.evaluation.metrics import Scores, score
from mri_inv.evaluation.tract import TractScores
from mri_inv.models.estimator import Illustrated
from mri_inv.run.run import Run
from mri_inv.viz.results import BASELINE, ModelResult


@dataclass(frozen=True)
class Assessment:
    """One run's predictions and scores. Without test data it has none."""

    run: Run
    trials: Sequence[Trial]
    predict_seconds: float | None
    scores: Scores | None = None
    tract: TractScores | None = None
    closures: ClosureScores | None = None
    validation: Scores | None = None
    beats_mean: bool | None = None
    """On the test data, or else on the validation data."""


def baseline_result(assessment: Assessment) -> ModelResult:
    """The training mean, on the same trials."""
    profile = assessment.run.profile
    mean = profile.arrays["mean"]
    flat = [
        replace(t, predicted=np.broadcast_to(t.mean_frame(mean), t.actual.shape), sharp=None)
        for t in assessment.trials
    ]
    scores = score(flat, profile.target, mean)
    return ModelResult(BASELINE, scores, flat, tract=profile.score_tract(flat))


def model_result(assessment: Assessment) -> ModelResult:
    run = assessment.run
    estimator = run.model.estimator
    figures = estimator.figures(run.state, run.target) if isinstance(estimator, Illustrated) else ()
    return ModelResult(
        run.model.name,
        assessment.scores,
        assessment.trials,
        run.manifest.curves,
        figures,
        fit_seconds=run.manifest.fit_seconds,
        predict_seconds=assessment.predict_seconds,
        tract=assessment.tract,
        closures=assessment.closures,
        beats_mean=assessment.beats_mean,
        refitted=run.manifest.refitted,
    )
