"""Several speakers in one fit: a shared trunk, and a head for each."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

from mri_inv.core.conversion import converted
from mri_inv.core.digest import digest
from mri_inv.core.errors import InputError, MriInvError, SettingsError
from mri_inv.core.outputs import OutputFolder
from mri_inv.core.progress import log, track
from mri_inv.core.recording import Problem, Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.sources import fold
from mri_inv.corpus.speaker import common_kind, list_speakers, open_speaker
from mri_inv.features.hardware import choose_device, front_ends_on
from mri_inv.features.listener import Listener
from mri_inv.models.estimator import Model
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.trunk import OnTrunk
from mri_inv.models.training import State
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import say_problems
from mri_inv.preprocessing.prepare import prepare
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run import trunk
from mri_inv.run.fit import choose, fit_dataset
from mri_inv.run.folder import check_folders, checkpoints_of, claim, file_stem
from mri_inv.run.heads import JOINT, JointRecord, head_folder
from mri_inv.run.joint_results import JointRun
from mri_inv.run.loading import load_run
from mri_inv.run.manifest import MANIFEST, Plan, write_record
from mri_inv.run.reporting import REPORT_FILES
from mri_inv.run.settings import Settings, changed, describe, describe_model, describe_parts
from mri_inv.run.voices import Speech, follows, speech_of
from mri_inv.run.workers import done_apart, each_done


@dataclass(frozen=True)
class _Context:
    """What all speakers share. It goes to the workers, so its paths are absolute."""

    corpus: Path
    opening: Mapping[str, Any]
    data: DataSettings
    model: Model
    seed: int
    device: str
    cache: Cache
    scheduler: str | None

    @property
    def listener(self) -> Listener:
        return cast(Listener, self.model.front_end)

    def each[Result](
        self, work: Callable[[str], Result], names: Sequence[str], doing: str
    ) -> Iterator[tuple[str, Result]]:
        results = each_done(work, names, self.scheduler, choose_device(self.device))
        return zip(track(names, doing), results, strict=True)

    @contextmanager
    def dataset(self, name: str) -> Iterator[Dataset]:
        """Errors in the block name the speaker."""
        try:
            with front_ends_on(choose_device(self.device)):
                speaker = open_speaker(self.corpus, name, **self.opening)
                yield prepare(speaker, self.data, self.cache)
        except MriInvError as error:
            raise type(error)(f"speaker {name}: {error}") from error


class _Prepared(NamedTuple):
    fingerprint: str
    problems: Sequence[Problem]
    share: trunk.Share | None
    """Of a speaker who is learnt from. One who is held out has `speech`."""
    speech: list[Speech]


def fit_joint(
    corpus: str | PathLike[str],
    speakers: str | Sequence[str],
    model: str | Model = "sequence",
    *,
    hold_out: str | Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    data: DataSettings | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    **opening: Any,
) -> JointRun:
    """Fit `sequence` or `causal` on these speakers, or on `all` that can be used.

    The voices of those in `hold_out` are only tested on. `scheduler` is a Dask scheduler's address,
    `opening` holds options of `open_speaker`, and the other arguments are as in `fit`.
    """
    corpus, out = Path(corpus).expanduser().absolute(), Path(out) if out else None
    asked = converted("speakers", speakers, list[str])
    everyone = list(map(fold, asked)) == ["all"]
    held = [open_speaker(corpus, e, **opening) for e in converted("hold_out", hold_out, list[str])]
    named = (open_speaker(corpus, each, **opening) for each in asked)
    learners = _learners(_everyone(corpus, held, opening) if everyone else list(named), held)
    opening |= {"kind": common_kind([*learners, *held])}
    protected = protecting(learners[0])
    check_folders(_joint_folder(out) if out else None, protected, REPORT_FILES)
    data, (chosen,) = choose(learners[0], [model], data, settings)
    head = chosen.estimator
    if not (isinstance(chosen.front_end, Listener) and isinstance(head, Ensemble)):
        raise SettingsError(f"{chosen.name} learns one speaker; give --model sequence or causal")
    stacked = OnTrunk(trunk.trunk_settings(head), head)
    data, chosen = changed(data, data.absolute_files()), replace(chosen, estimator=stacked)
    context = _Context(corpus, opening, data, chosen, seed, device, Cache(), scheduler)

    prepared = _all_prepared(context, learners, held, skipping=everyone)
    if not (shares := {name: each.share for name, each in prepared.items() if each.share}):
        raise InputError(f"{corpus}: none of its speakers can be used; `mri-inv check` says why")
    voices = {name: each.speech for name, each in prepared.items() if not each.share}
    plan = _plan(context, prepared)
    del prepared

    with claim(out, plan, _joint_folder, protected, REPORT_FILES) as folder:
        log.info("Fitting the trunk on %d speakers", len(shares))
        stages, names = Cache(checkpoints_of(folder) / "trunk", limit=math.inf), list(shares)
        arguments = stacked.trunk, shares, seed, choose_device(device), stages
        state = stages.get((), partial(done_apart, partial(trunk.fit_trunk, *arguments)))
        shares.clear()
        work = partial(_fit_head, context, folder.path.absolute(), state, voices)
        scores = dict(context.each(work, names, "Fitting heads"))
        record = JointRecord(names, {v: {n: scores[n][v] for n in names} for v in voices})
        joint = JointRun(folder.path, record)
        with folder.writing() as drafts:
            joint.draft(drafts)
            write_record(drafts / JOINT, record)
    return joint


def _joint_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "joint run", last=JOINT)


def _everyone(corpus: Path, held: list[Speaker], opening: Mapping[str, Any]) -> list[Speaker]:
    speakers = []
    for name in list_speakers(corpus):
        try:
            speakers += [open_speaker(corpus, name, **opening)]
        except InputError as error:
            log.warning("Left out speaker %s: %s", name, error)
    return [each for each in speakers if each.name not in {voice.name for voice in held}]


def _learners(speakers: list[Speaker], held: list[Speaker]) -> list[Speaker]:
    stems = [file_stem(each.name) for each in (*speakers, *held)]
    if twice := [each for each in stems if stems.count(each) > 1]:
        raise SettingsError(f"{twice[0]} is named twice among the speakers and those held out")
    if not speakers:
        raise SettingsError("no speaker is named to learn from; give some, or all")
    return speakers


def _all_prepared(
    context: _Context, learners: list[Speaker], held: list[Speaker], *, skipping: bool
) -> dict[str, _Prepared]:
    """With `skipping`, a learner who cannot be used is left out."""
    seconds = {each.name: trunk.SECONDS / len(learners) for each in learners}
    work, prepared = partial(_prepared, context, seconds), {}
    for name, result in context.each(work, [e.name for e in learners + held], "Preparing speakers"):
        if not isinstance(result, MriInvError):
            log.info("%s: prepared", name)
            say_problems(result.problems)
            prepared[name] = result
        elif skipping and name in seconds:
            log.warning("Left out %s", result)
        else:
            raise result
    return prepared


def _prepared(
    context: _Context, learners: Mapping[str, float], name: str
) -> _Prepared | MriInvError:
    """`learners` holds the seconds that the trunk takes of each."""
    seconds = learners.get(name)
    try:
        with context.dataset(name) as dataset:
            share = trunk.share_of(dataset, context.listener, seconds) if seconds else None
            speech = [] if share else speech_of(dataset, context.listener)
            return _Prepared(dataset.fingerprint, dataset.repaired.problems, share, speech)
    except MriInvError as error:
        return error


def _plan(context: _Context, prepared: Mapping[str, _Prepared]) -> Plan:
    model, learners = context.model, [name for name, each in prepared.items() if each.share]
    return Plan(
        speaker=f"{len(learners)} speakers",
        model=model.name,
        parts=describe_parts(model),
        settings=describe_model(model) | {"speakers": learners},
        data=describe(context.data),
        seed=context.seed,
        fingerprint=digest([each.fingerprint for each in prepared.values()]),
        may_refit=True,
        start=None,
    )


def _fit_head(
    context: _Context, joint: Path, start: State, voices: Mapping[str, list[Speech]], name: str
) -> dict[str, dict[str, float]]:
    """Fit it unless it is finished, and give how it follows each of the voices."""
    folder, device = head_folder(joint, name), choose_device(context.device)
    if not (folder / MANIFEST).exists():
        with context.dataset(name) as dataset:
            fit_dataset(
                dataset,
                context.model,
                folder,
                seed=context.seed,
                device=device,
                start=start,
                protected=lambda path: None,  # `fit_joint` has checked, and a worker is elsewhere
            )
    run = load_run(folder, device=device)
    return {voice: follows(run, speech) for voice, speech in voices.items()}
