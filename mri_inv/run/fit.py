"""From a speaker to a finished run."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mri_inv.core.blocks import sample_size
from mri_inv.core.digest import digest
from mri_inv.core.example import Example, mean_target
from mri_inv.core.lazy import joined
from mri_inv.core.outputs import OutputFolder, Protected
from mri_inv.core.progress import log
from mri_inv.core.recording import Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.splits import write_split
from mri_inv.evaluation.closures import closed_below
from mri_inv.features.conditioning import Conditioning
from mri_inv.features.front_end import FrontEnd, Holding, Listening, Pinnable
from mri_inv.features.hardware import choose_device, front_ends_on
from mri_inv.features.matcher import Matcher
from mri_inv.features.matching import Matching, fit_training_sound
from mri_inv.features.timing import Timing
from mri_inv.features.voice import fit_voice
from mri_inv.models.estimator import Model, learn
from mri_inv.models.predictor import PIECE_SECONDS
from mri_inv.models.sharp import Sharpening
from mri_inv.models.sharp_fit import fit_sharpener
from mri_inv.models.training import Job, State, add_prefix
from mri_inv.preprocessing import fingerprints
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.copies import fingerprints_of
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import say_problems
from mri_inv.preprocessing.prepare import prepare
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.assessment import Assessment
from mri_inv.run.catalogue import DEFAULT_MODEL, find_model
from mri_inv.run.evaluate import assess
from mri_inv.run.folder import check_folders, checkpoints_of, claim
from mri_inv.run.kind import fitting_of
from mri_inv.run.loading import load_run
from mri_inv.run.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    Plan,
    library_versions,
    write_record,
)
from mri_inv.run.memory import require_room
from mri_inv.run.profile import SpeakerProfile
from mri_inv.run.reporting import REPORT_FILES, Evaluation
from mri_inv.run.run import METRICS, WEIGHTS, Run
from mri_inv.run.settings import (
    Settings,
    assigned,
    configure,
    describe,
    describe_model,
    describe_parts,
)
from mri_inv.run.starting import Start, open_start, own_model, starting_point

_SAMPLE_FRAMES = 2000
_SPLIT = "split.csv"
_FILES = (WEIGHTS, METRICS, _SPLIT, *REPORT_FILES)


def fit(
    speaker: Speaker,
    model: str | Model | None = None,
    *,
    out: str | PathLike[str] | None = None,
    data: DataSettings | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
    start: Start | None = None,
) -> Run:
    """Check and repair a speaker's recordings, train `model`, test it, and save the run.

    `settings` change the model or the data by name, as in `{"rbm.epochs": 50}`. `out` defaults
    to a new folder under `runs/`. A finished run is never overwritten, and an unfinished one
    with the same settings and data is resumed. `model` defaults to that of the run
    `start`, which may be another speaker's or a joint one, and else to architecture II.
    """
    out = Path(out) if out else None
    check_folders(_run_folder(out) if out else None, protecting(speaker), _FILES)
    begun = open_start(start) if start else None
    if begun and model in (None, begun.model.name, begun.model):
        model = own_model(begun)
    data, (chosen,) = choose(speaker, [model or DEFAULT_MODEL], data, settings)
    device = choose_device(device)
    dataset = prepare_and_tell(speaker, data)
    chosen, state = starting_point(begun, chosen, dataset) if begun else (chosen, None)
    return fit_dataset(dataset, chosen, out, seed=seed, device=device, start=state)[0]


def choose(
    speaker: Speaker,
    models: Sequence[str | Model],
    data: DataSettings | None,
    settings: Settings | None,
) -> tuple[DataSettings, list[Model]]:
    """Look up the models, apply the settings, pin any pretrained weights, and widen the guard."""
    found = [find_model(each, speaker.kind) if isinstance(each, str) else each for each in models]
    data, found = configure(data or DataSettings(), found, assigned(settings))
    for index, model in enumerate(found):
        if isinstance(model.front_end, Pinnable):
            found[index] = replace(model, front_end=model.front_end.pinned())
    widest = math.ceil(100 * max(model.context for model in found)) / 100
    return replace(data, guard=max(data.guard, widest)), found


def prepare_and_tell(speaker: Speaker, data: DataSettings) -> Dataset:
    """Prepare a speaker, and say in a few lines what was repaired or skipped."""
    dataset = prepare(speaker, data, Cache())
    simulated = ", simulated" if speaker.simulated else ""
    used, listed = len(dataset.recordings("train", "valid", "test")), len(speaker.recordings)
    log.info("%s%s: using %d of %d recordings", speaker.name, simulated, used, listed)
    say_problems(dataset.repaired.problems)
    log.info("Split %s", dataset.split.describe())
    return dataset


def plan_of(
    dataset: Dataset, model: Model, seed: int, *, may_refit: bool, start: State | None = None
) -> Plan:
    return Plan(
        speaker=dataset.repaired.speaker.name,
        model=model.name,
        parts=describe_parts(model),
        settings=describe_model(model),
        data=describe(dataset.settings),
        seed=seed,
        fingerprint=dataset.fingerprint,
        may_refit=may_refit,
        start=digest([each.tobytes() for each in start.values()]) if start else None,
    )


def fit_dataset(
    dataset: Dataset,
    model: Model,
    out: Path | None,
    *,
    seed: int,
    device: str,
    may_refit: bool = True,
    start: State | None = None,
    checkpoints: Path | None = None,
    report: bool = True,
    protected: Protected | None = None,
) -> tuple[Run, Evaluation]:
    """Fit one run. Runs that share `checkpoints` train identical stages only once."""
    require_room([dataset])
    plan = plan_of(dataset, model, seed, may_refit=may_refit, start=start)
    protected = protected or protecting(dataset.repaired.speaker)
    with claim(out, plan, _run_folder, protected, _FILES) as folder, front_ends_on(device):
        train, valid = dataset.examples(model.front_end)
        profile = profile_of(dataset, train)
        speaker = _speaker_arrays(dataset, model.front_end, train) | profile.arrays
        inputs = digest(dataset.fingerprint, model.front_end, may_refit, plan.start)
        stages = Cache((checkpoints or checkpoints_of(folder)) / inputs, limit=math.inf)
        job = Job(
            dataset.repaired.target, seed, device, stages, may_refit=may_refit, profile=profile
        )
        log.info("Fitting %s on %s", model.name, device)
        began = time.perf_counter()
        state = learn(model.estimator, start, train, valid, job)
        manifest = _manifest(dataset, model, plan, job, time.perf_counter() - began)
        arrays = add_prefix(state, "model") | add_prefix(speaker, "speaker")
        if isinstance(model.front_end, Holding):
            arrays |= add_prefix(model.front_end.weights(), "front_end")
        run = Run(folder.path, manifest, model, arrays, device)
        run = _with_sharp_frames(run, joined(train, valid) if manifest.refitted else train)
        manifest = run.manifest
        del train, valid

        with folder.writing() as drafts:
            weights = run.save_weights(drafts)
            write_split(drafts / _SPLIT, dataset.split)
        assessment = assess(run, dataset)
        manifest = replace(manifest, weights_digest=weights, beats_mean=assessment.beats_mean)
        run = replace(run, manifest=manifest)
        evaluation = Evaluation(dataset, [replace(assessment, run=run)])
        with folder.writing() as drafts:
            write_record(drafts / METRICS, evaluation.metrics()[model.name])
            if report:
                evaluation.draft_report(drafts)
            write_record(drafts / MANIFEST, manifest)
    return run, evaluation


def fit_for_comparison(
    dataset: Dataset, model: Model, folder: Path, *, device: str, **options: Any
) -> Assessment:
    """Fit on the training part alone, unless that is finished. `options` are `fit_dataset`'s."""
    if (folder / MANIFEST).exists():
        return assess(load_run(folder, model=model, device=device), dataset)
    _, alone = fit_dataset(dataset, model, folder, device=device, may_refit=False, **options)
    return alone.assessments[0]


def _with_sharp_frames(run: Run, examples: Sequence[Example]) -> Run:
    """`run` with what it needs for sharp and guided frames, if it has a listener."""
    front_end, profile = run.model.front_end, run.profile
    if not (isinstance(front_end, Listening) and (listener := front_end.listener)):
        return run
    settings = Sharpening(Timing(causal=not listener.wide))

    def widths(frames: np.ndarray) -> np.ndarray:
        return profile.widths(frames) / closed_below(profile.width_unit)

    state = fit_sharpener(settings, examples, run.predictor, profile.articulators, widths)
    manifest = replace(run.manifest, sharpening=settings)
    return replace(run, manifest=manifest, arrays=run.arrays | add_prefix(state, "sharp"))


def _run_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "run", last=MANIFEST)


def profile_of(dataset: Dataset, train: Sequence[Example]) -> SpeakerProfile:
    """With no more than it needs to measure the speaker's frames."""
    repaired = dataset.repaired
    most = sample_size(_SAMPLE_FRAMES, math.prod(repaired.target.shape))
    step = sum(len(example.times) for example in train) // most + 1
    sample = np.concatenate([example.targets[example.mask][::step].copy() for example in train])
    kind = fitting_of(repaired.speaker.kind).profile
    return kind(repaired.target, repaired.speaker.simulated, kind.measure(dataset, sample))


def _speaker_arrays(dataset: Dataset, front_end: FrontEnd, train: Sequence[Example]) -> State:
    """What the scores and later recordings need to know of the speaker."""
    arrays = {"mean": mean_target(train)} | _sound_arrays(dataset, front_end)
    prints = fingerprints_of(dataset.repaired, dataset.repaired.paired)
    return arrays | add_prefix(fingerprints.to_arrays(prints), "fingerprints")


def _sound_arrays(dataset: Dataset, front_end: FrontEnd) -> State:
    """How the training audio sounds: to warn of other audio by, and to match it to."""
    matcher = Matcher.of(front_end, dataset.bandwidth, Matching())
    measured = dataset.sound_levels(front_end.sample_rate, matcher)
    arrays = add_prefix(fit_voice(each["voice"] for each in measured)._asdict(), "voice")
    if matcher:
        levels = np.concatenate([each["matched"] for each in measured])
        arrays |= add_prefix(fit_training_sound(levels, matcher.matching)._asdict(), "sound")
    return arrays


def _manifest(dataset: Dataset, model: Model, plan: Plan, job: Job, seconds: float) -> Manifest:
    repaired = dataset.repaired
    return Manifest(
        format_version=FORMAT_VERSION,
        plan=plan,
        simulated=repaired.speaker.simulated,
        target=repaired.target,
        conditioning=Conditioning(model.front_end.sample_rate, dataset.bandwidth),
        corpus=repaired.speaker.corpus,
        stated_fps=repaired.speaker.recordings[0].fps,
        reference=repaired.head.reference.name if repaired.head else None,
        white=repaired.head.white if repaired.head else None,
        takes=tuple(checked.info for checked in repaired.paired),
        split=dataset.split,
        problems=repaired.problems,
        choices=job.choices,
        curves=job.curves,
        fit_seconds=round(seconds, 2),
        device=job.device,
        libraries=library_versions(),
        sensors=repaired.speaker.recordings[0].sensors,
        piece_seconds=PIECE_SECONDS,
        refitted=bool(job.refits),
        validation_explained=max((each for each in job.refits if each is not None), default=None),
    )
