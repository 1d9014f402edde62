"""From a speaker to a finished run."""

import time
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from mri_inv.core.example import Example, mean_target
from mri_inv.core.outputs import OutputFolder, Protected
from mri_inv.core.progress import log
from mri_inv.core.recording import Speaker
from mri_inv.core.target import ImageTarget
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.splits import write_split
from mri_inv.evaluation.regions import read_regions
from mri_inv.evaluation.tract import place_tract
from mri_inv.features.conditioning import Conditioning
from mri_inv.features.hardware import choose_device, front_ends_on
from mri_inv.features.voice import fit_voice
from mri_inv.models.estimator import Model
from mri_inv.models.training import Job, State, under
from mri_inv.models.trajectories import Trajectories
from mri_inv.preprocessing import fingerprints
from mri_inv.preprocessing.cache import Cache, digest
from mri_inv.preprocessing.copies import fingerprints_of
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import say_problems
from mri_inv.preprocessing.prepare import prepare
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.catalogue import DEFAULT_MODEL, find_model
from mri_inv.run.evaluate import assess
from mri_inv.run.folder import check_folders, checkpoints_of, claim
from mri_inv.run.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    Plan,
    library_versions,
    write_record,
)
from mri_inv.run.reporting import REPORT_FILES, Evaluation
from mri_inv.run.run import METRICS, WEIGHTS, Run
from mri_inv.run.settings import Settings, configure, describe, describe_model

_SPLIT = "split.csv"
_FILES = (WEIGHTS, METRICS, _SPLIT, *REPORT_FILES)
_SAMPLE_FRAMES = 2000


def fit(
    speaker: Speaker,
    model: str | Model = DEFAULT_MODEL,
    *,
    out: str | PathLike[str] | None = None,
    data: DataSettings | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Run:
    """Check and repair a speaker's recordings, train `model`, test it, and save the run.

    `settings` change the model or the data by name, as in `{"rbm.epochs": 50}`. `out` defaults
    to a new folder under `runs/`. A finished run is never overwritten, and an unfinished one
    with the same settings and data is resumed.
    """
    out = Path(out) if out else None
    check_folders(_run_folder(out) if out else None, protecting(speaker), _FILES)
    data, (chosen,) = choose(speaker, [model], data, settings)
    device = choose_device(device)
    return fit_dataset(prepare_aloud(speaker, data), chosen, out, seed=seed, device=device)[0]


def choose(
    speaker: Speaker,
    models: Sequence[str | Model],
    data: DataSettings | None,
    settings: Settings | None,
) -> tuple[DataSettings, list[Model]]:
    """Look up the models, apply the settings, pin any pretrained weights, and widen the guard."""
    found = [find_model(each, speaker.kind) if isinstance(each, str) else each for each in models]
    data, found = configure(data or DataSettings(), found, settings or {})
    for index, model in enumerate(found):
        if hasattr(model.front_end, "pinned"):
            found[index] = replace(model, front_end=model.front_end.pinned())
    return replace(data, guard=max(data.guard, *map(_context, found))), found


def _context(model: Model) -> float:
    """The most seconds on one side of a frame that the model learns from, as far as it says."""
    estimator = model.estimator
    learner = estimator.mapping if isinstance(estimator, Trajectories) else estimator
    return round(max(learner.reach or [0]) + max(model.front_end.reach or [0]) + 0.005, 2)


def prepare_aloud(speaker: Speaker, data: DataSettings) -> Dataset:
    """Prepare a speaker, and say in a few lines what was repaired or skipped."""
    dataset = prepare(speaker, data, Cache())
    simulated = ", simulated" if speaker.simulated else ""
    used, listed = len(dataset.scans("train", "valid", "test")), len(speaker.recordings)
    log.info("%s%s: using %d of %d recordings", speaker.name, simulated, used, listed)
    say_problems(dataset.survey.problems)
    log.info("Split %s", dataset.split.describe())
    return dataset


def plan_of(dataset: Dataset, model: Model, seed: int) -> Plan:
    name, data = dataset.survey.speaker.name, describe(dataset.settings)
    return Plan(name, model.name, describe_model(model), data, seed, dataset.fingerprint)


def fit_dataset(
    dataset: Dataset,
    model: Model,
    out: Path | None,
    *,
    seed: int,
    device: str,
    checkpoints: Path | None = None,
    report: bool = True,
    protected: Protected | None = None,
) -> tuple[Run, Evaluation]:
    """Fit one run. Runs that share `checkpoints` train identical stages only once."""
    plan, protected = plan_of(dataset, model, seed), protected or protecting(dataset.survey.speaker)
    with claim(out, plan, _run_folder, protected, _FILES) as folder:
        with front_ends_on(device):
            train, valid = dataset.examples(model.front_end)
        speaker = _speaker_arrays(dataset, model, train)
        inputs = digest(dataset.fingerprint, model.front_end)
        stages = Cache((checkpoints or checkpoints_of(folder)) / inputs)
        job = Job(dataset.survey.target, seed, device, stages)
        log.info("Fitting %s on %s", model.name, device)
        began = time.perf_counter()
        state = model.estimator.fit(train, valid, job)
        manifest = _manifest(dataset, model, plan, job, time.perf_counter() - began)
        run = Run(folder.path, manifest, model, under(state, "model") | speaker, device)
        del train, valid

        assessment = assess(run, dataset)
        with folder.writing() as drafts:
            weights = run.save_weights(drafts)
            write_split(drafts / _SPLIT, dataset.split)
        manifest = replace(manifest, weights_digest=weights, beats_mean=assessment.beats_mean)
        run = replace(run, manifest=manifest)
        evaluation = Evaluation(dataset, [replace(assessment, run=run)])
        with folder.writing() as drafts:
            write_record(drafts / METRICS, evaluation.metrics()[model.name])
            if report:
                evaluation.draft_report(drafts)
            write_record(drafts / MANIFEST, manifest)
    return run, evaluation


def _run_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "run", last=MANIFEST)


def _manifest(dataset: Dataset, model: Model, plan: Plan, job: Job, seconds: float) -> Manifest:
    survey = dataset.survey
    return Manifest(
        format_version=FORMAT_VERSION,
        plan=plan,
        simulated=survey.speaker.simulated,
        target=survey.target,
        conditioning=Conditioning(model.front_end.sample_rate, dataset.bandwidth),
        corpus=survey.speaker.corpus,
        stated_fps=survey.speaker.recordings[0].fps,
        reference=survey.anchor.reference.name if survey.anchor else None,
        white=survey.anchor.white if survey.anchor else None,
        takes=tuple(scan.take for scan in survey.paired),
        split=dataset.split,
        problems=survey.problems,
        choices=job.choices,
        curves=job.curves,
        fit_seconds=round(seconds, 2),
        device=job.device,
        libraries=library_versions(),
        sensors=survey.speaker.recordings[0].sensors,
    )


def _speaker_arrays(dataset: Dataset, model: Model, train: Sequence[Example]) -> State:
    """What a `Portrait`, the scores and later recordings need to know of the speaker."""
    target, anchor, regions = dataset.survey.target, dataset.survey.anchor, dataset.settings.regions
    step = sum(len(example.times) for example in train) // _SAMPLE_FRAMES + 1
    sample = np.concatenate([example.targets[example.mask][::step] for example in train])
    voice = fit_voice(dataset.speech_levels(model.front_end.sample_rate))
    arrays = {"mean": mean_target(train)} | under(voice._asdict(), "voice")
    prints = fingerprints_of(dataset.survey, dataset.survey.paired)
    arrays |= under(fingerprints.to_arrays(prints), "fingerprints")
    if isinstance(target, ImageTarget) and anchor:
        reference = {"image": anchor.reference.image, "deviation": anchor.reference.deviation}
        arrays |= {"head": anchor.mean} | under(reference, "reference")
        overrides = read_regions(regions, target.crop) if regions else None
        if tract := place_tract(sample.reshape(-1, *target.shape), target.pixel_mm, overrides):
            arrays |= under(tract.to_arrays(), "tract")
    else:
        arrays["positions"] = sample
    return under(arrays, "speaker")
