"""Scoring a run on its own test set, or on new recordings of its speaker."""

from dataclasses import replace
from os import PathLike

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.example import Trial
from mri_inv.core.progress import log
from mri_inv.core.recording import Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.evaluation.baseline import LEAST_EXPLAINED_IF_TUNED, beats_mean
from mri_inv.evaluation.closures import ClosureScores, score_closures
from mri_inv.evaluation.metrics import Scores, score
from mri_inv.evaluation.tract import TractScores
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import say_problems
from mri_inv.run.assessment import Assessment
from mri_inv.run.folder import check_cache
from mri_inv.run.held_out import own_test_part, speaker_of, unlearnt_part
from mri_inv.run.reporting import Evaluation
from mri_inv.run.run import METRICS, Run
from mri_inv.run.trials import predicted_trials
from mri_inv.viz.results import BASELINE

_OTHER_DATA = 0.25
"""By what share the error of the mean can change through masking alone."""
_SAME_SCORE, _OTHER_SCORE = 0.01, 0.05
"""Changes in a run's own error: all that tells of other weights where there is no digest."""


def evaluate(run: Run, corpus: str | PathLike[str] | Speaker | None = None) -> Evaluation:
    """Score `run` on all that it has not learnt from.

    Without `corpus` that is its own test set. With one, it is any test stretches found there,
    and the whole of each recording that is new to the run, after the same repairs.
    """
    speaker = speaker_of(run, corpus)
    check_cache(protecting(speaker, run.protected))
    dataset = (own_test_part if corpus is None else unlearnt_part)(run, speaker)
    if not dataset.split.stretches:
        raise RunError(
            f"{run.folder}: nothing is left that it has not learnt from; "
            "give --corpus a folder with new recordings of this speaker"
        )
    say_problems([each for each in dataset.repaired.problems if each not in run.manifest.problems])
    evaluation = Evaluation(dataset, [assess(run, dataset)])
    if corpus is None:
        _check_against_saved(run, evaluation)
    return evaluation


def _check_against_saved(run: Run, evaluation: Evaluation) -> None:
    """Refuse frames that are now read otherwise, and weights that are not those once scored."""
    saved = run.metrics if (run.folder / METRICS).exists() else {}
    if not saved.get("baseline"):
        return
    now = evaluation.metrics()[run.model.name]
    mean, model = (abs(now[row]["rmse"] / saved[row]["rmse"] - 1) for row in ("baseline", "test"))
    unchecked = run.manifest.weights_digest is None
    same_frames = now["test"]["frames"] == saved["test"]["frames"]
    doubt = "its weights are damaged or another run's, or " if unchecked else ""
    if mean > _OTHER_DATA or (unchecked and same_frames and model > _OTHER_SCORE):
        raise RunError(
            f"{run.folder}: {doubt}it was fitted on a misreading of its recordings, such as a "
            "wrong unit or a rotation flag, which `mri-inv check` now names; fit it again"
        )
    if unchecked and model > _SAME_SCORE:
        log.warning(
            "%s: its RMSE was %.2f when it was fitted, so %sits recordings are now repaired "
            "otherwise; fit it again to be sure",
            run.folder,
            saved["test"]["rmse"],
            doubt,
        )


def assess(run: Run, dataset: Dataset) -> Assessment:
    """Score `run` on the test part of `dataset`, and on the validation part if that is fair."""
    assessment = scored(run, *predicted_trials(run, dataset, "test"))
    valid = [] if run.manifest.refitted else predicted_trials(run, dataset, "valid")[0]
    validation = score(valid, run.target, run.profile.arrays["mean"]) if valid else None
    verdict = assessment.beats_mean if assessment.trials else _beats_mean(run, valid, validation)
    return replace(assessment, validation=validation, beats_mean=verdict)


def scored(run: Run, trials: list[Trial], predict_seconds: float | None) -> Assessment:
    if not trials:
        return Assessment(run, trials, predict_seconds)
    scores = score(trials, run.target, run.profile.arrays["mean"])
    tract, verdict = run.profile.score_tract(trials), _beats_mean(run, trials, scores)
    closures = _closures(run, trials, tract)
    return Assessment(run, trials, predict_seconds, scores, tract, closures, beats_mean=verdict)


def _closures(run: Run, trials: list[Trial], tract: TractScores | None) -> ClosureScores | None:
    if not any(trial.phones for trial in trials):
        return None
    measure = run.profile.widths
    pairs = (
        zip(tract.predicted, tract.actual, strict=True)
        if tract
        else ((measure(each.shown), measure(each.actual)) for each in trials)
    )
    return score_closures(trials, [np.stack(pair, 1) for pair in pairs], run.profile.width_unit)


def _beats_mean(run: Run, trials: list[Trial], scores: Scores | None) -> bool | None:
    """Without held-out `scores`, by what the estimator saw before it learnt the validation data."""
    if run.model.name == BASELINE:
        return None
    if scores:
        return beats_mean(scores, trials, run.profile.arrays["mean"])
    seen = run.manifest.validation_explained
    return None if seen is None else seen >= LEAST_EXPLAINED_IF_TUNED
