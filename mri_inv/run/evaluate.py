"""Scoring a run on its own test set, or on new recordings of its speaker."""

import time
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.example import Example, Trial
from mri_inv.core.progress import log, track
from mri_inv.core.recording import Part, Recording, Speaker
from mri_inv.core.target import ImageTarget
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.speaker import open_speaker
from mri_inv.corpus.splits import Split, Stretch, pieces
from mri_inv.evaluation.baseline import LEAST_EXPLAINED, beats_mean
from mri_inv.evaluation.metrics import Scores, score
from mri_inv.evaluation.tract import score_tract
from mri_inv.features.hardware import front_ends_on
from mri_inv.landmarks.head import Head
from mri_inv.models.training import within
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.dataset import Dataset, labelled_spans
from mri_inv.preprocessing.images import Anchor
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.survey import Precedent, survey
from mri_inv.run.folder import check_cache
from mri_inv.run.prediction import Prediction
from mri_inv.run.reporting import Assessment, Evaluation, in_sequence
from mri_inv.run.run import Run
from mri_inv.run.settings import changed
from mri_inv.viz.results import BASELINE


def evaluate(run: Run, corpus: str | PathLike[str] | Speaker | None = None) -> Evaluation:
    """Score `run` on all that it has not learnt from.

    Without `corpus` that is its own test set. With one, it is any test stretches found there,
    and the whole of each recording that is new to the run, after the same repairs.
    """
    speaker = speaker_of(run, corpus)
    check_cache(protecting(speaker, run.protected))
    dataset = _held_out(run, speaker, new=corpus is not None)
    if not dataset.split.stretches:
        raise RunError(
            f"{run.folder}: nothing is left that it has not learnt from; "
            "give --corpus a folder with new recordings of this speaker"
        )
    for problem in dataset.survey.problems:
        if problem not in run.manifest.problems:
            log.info("%s %s", problem.outcome, problem)
    return Evaluation(dataset, [assess(run, dataset)])


def beside(run: Run, audio: Path, movement: Path, labels: Path | None = None) -> Prediction:
    """The prediction from `audio`, with the repaired frames of the recording that it belongs to."""
    recording = Recording(
        movement.stem,
        movement,
        audio,
        labels,
        fps=run.manifest.stated_fps,
        sensors=run.manifest.sensors,
    )
    speaker = Speaker(run.manifest.plan.speaker, run.target.kind, "folder", (recording,))
    found, (span,) = labelled_spans(survey(speaker, _settings(run), Cache(), _precedent(run)))
    split = Split("whole", (Stretch(recording.name, "test", span.start, span.end),))
    phones = {recording.name: span.labels}
    dataset = Dataset(found, _settings(run), split, phones, run.manifest.conditioning.bandwidth)
    return in_sequence(run, dataset, _trials(run, dataset, "test")[0])


def assess(run: Run, dataset: Dataset) -> Assessment:
    """Score `run` on the test part of `dataset`, and on the validation part if that is fair."""
    mean, target, tract = run.portrait.arrays["mean"], run.target, run.portrait.tract
    trials, seconds = _trials(run, dataset, "test")
    assessment = Assessment(run, trials, seconds)
    if trials:
        assessment = replace(assessment, scores=score(trials, target, mean))
    if trials and tract and isinstance(target, ImageTarget):
        assessment = replace(assessment, tract=score_tract(trials, tract, target))
    refitted = getattr(run.model.estimator, "refit", False)
    valid = [] if refitted else _trials(run, dataset, "valid")[0]
    assessment = replace(assessment, validation=score(valid, target, mean) if valid else None)
    verdict = _beats_mean(run, trials or valid, assessment.scores or assessment.validation)
    return replace(assessment, beats_mean=verdict)


def _beats_mean(run: Run, trials: list[Trial], scores: Scores | None) -> bool | None:
    """Without held-out `scores`, by what the estimator saw before it learnt the validation data."""
    if run.model.name == BASELINE:
        return None
    if scores:
        return beats_mean(scores, trials, run.portrait.arrays["mean"])
    seen = [v for key, v in run.manifest.choices.items() if key.endswith("validation explained")]
    return max(seen) >= LEAST_EXPLAINED if seen else None


def _trials(run: Run, dataset: Dataset, part: Part) -> tuple[list[Trial], float | None]:
    """The predictions of one part, and the seconds that they took for each second of sound.

    Recordings are predicted whole, as `predict` would, and cut afterwards.
    """
    trials, taken, heard = [], 0.0, 0.0
    for scan in track(dataset.scans(part), f"Predicting part {part}"):
        with front_ends_on(run.device):
            whole = dataset.whole(scan, run.model.front_end)
        began = time.perf_counter()
        predicted = run.frames(whole.features, whole.times)
        taken += time.perf_counter() - began
        heard += len(whole.times) / float(run.target.fps)
        stretches = dataset.split.of(part, recording=whole.recording)
        trials += [_trial(whole, predicted, stretch, dataset) for stretch in stretches]
    return [trial for trial in trials if trial.mask.any()], taken / heard if heard else None


def _trial(whole: Example, predicted: np.ndarray, stretch: Stretch, dataset: Dataset) -> Trial:
    rows = slice(*np.searchsorted(whole.times, [stretch.start, stretch.end]))
    labels = dataset.labels.get(whole.recording, ())
    place = f"sentence {stretch.sentence}" if stretch.sentence else f"{stretch.start:.1f} s"
    return Trial(
        f"{whole.recording}, {place}",
        whole.recording,
        predicted[rows].copy(),
        whole.targets[rows].copy(),
        whole.times[rows],
        whole.mask[rows],
        tuple(each for each in labels if each.end > stretch.start and each.start < stretch.end),
    )


def speaker_of(run: Run, corpus: str | PathLike[str] | Speaker | None) -> Speaker:
    """The run's speaker in `corpus`, or else in the corpus that it was fitted on."""
    if isinstance(corpus, Speaker):
        return corpus
    manifest = run.manifest
    folder = Path(corpus) if corpus else manifest.corpus
    if folder is None or (corpus is None and not folder.exists()):
        raise InputError(f"{run.folder}: its corpus is not at {folder}; give --corpus")
    return open_speaker(
        folder,
        manifest.plan.speaker,
        kind=run.target.kind,
        fps=manifest.stated_fps,
        sensors=manifest.sensors,
    )


def _held_out(run: Run, speaker: Speaker, *, new: bool) -> Dataset:
    """The run's test stretches and, with `new`, all of the recordings that it has not met."""
    manifest = run.manifest
    if not new:
        tested = {stretch.recording for stretch in manifest.split.of("test")}
        wanted = tuple(each for each in speaker.recordings if each.name in tested)
        speaker = replace(speaker, recordings=wanted or speaker.recordings[:1], problems=())
    found, spans = labelled_spans(survey(speaker, _settings(run), Cache(), _precedent(run)))
    takes = {scan.take.name: scan.take for scan in found.heard}
    # A recording counts as met if either its picture or its sound is the same.
    met = {key: take for take in manifest.takes for key in (take.digest, take.audio_digest)}
    stretches = []
    for span in spans:
        take = takes[span.recording.name]
        own = met.get(take.digest) or met.get(take.audio_digest)
        if own and (own.digest, own.audio_digest) == (take.digest, take.audio_digest):
            tested_there = manifest.split.of("test", recording=own.name)
            stretches += [replace(stretch, recording=take.name) for stretch in tested_there]
        elif new and not own:
            stretches += pieces(span, "test")
    if not new and len(stretches) < len(manifest.split.of("test")):
        gone = min(tested - {stretch.recording for stretch in stretches})
        raise InputError(
            f"{gone}: this test recording has changed or gone since the fit; restore it, "
            "or give --corpus to score what is there"
        )
    labels = {span.recording.name: span.labels for span in spans}
    split = Split("held out", tuple(stretches))
    return Dataset(found, _settings(run), split, labels, manifest.conditioning.bandwidth)


def _settings(run: Run) -> DataSettings:
    """How the run's recordings were repaired, without the files that only spoke of those."""
    data = run.manifest.plan.data
    align = "none" if data["align"] == "none" else "auto"
    return changed(
        DataSettings(), {"align": align, "sync": data["sync"], "brightness": data["brightness"]}
    )


def _precedent(run: Run) -> Precedent:
    manifest, anchor = run.manifest, None
    if manifest.reference:
        own = [take.digest for take in manifest.takes if take.name == manifest.reference]
        head = Head("the run's reference", "".join(own), **within(run.portrait.arrays, "reference"))
        anchor = Anchor(head, run.portrait.head, manifest.white)
    return Precedent(manifest.target, anchor, manifest.takes)
