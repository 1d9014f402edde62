"""Which recordings of a speaker a run may be scored on, repaired as its own were."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Speaker
from mri_inv.corpus.speaker import open_speaker
from mri_inv.corpus.splits import GUARD_SECONDS, Split, Stretch, pieces, without
from mri_inv.models.training import select_prefix
from mri_inv.preprocessing import fingerprints
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.copies import fingerprints_of, repeats, without_repeats
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.fingerprints import Fingerprint
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.prepare import labelled_spans, require_spans
from mri_inv.preprocessing.repair import repair_speaker
from mri_inv.preprocessing.repaired import RepairedSpeaker, RunReference
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.run import Run
from mri_inv.run.settings import changed

_SAME_SECONDS = 0.1


def speaker_of(run: Run, corpus: str | PathLike[str] | Speaker | None) -> Speaker:
    """The run's speaker in `corpus`, or else in the corpus that it was fitted on."""
    run.require_speaker()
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


def repaired_as_fitted(run: Run, speaker: Speaker) -> Dataset:
    """All of `speaker` as a test part. The run's own recordings keep their repairs."""
    found, spans = labelled_spans(
        repair_speaker(speaker, _settings(run), Cache(), _run_reference(run))
    )
    require_spans(found, spans)
    split = Split("held out", tuple(each for span in spans for each in pieces(span, "test")))
    labels = {span.recording.name: span.labels for span in spans}
    return Dataset(found, _settings(run), split, labels, run.manifest.conditioning.bandwidth)


def own_test_part(run: Run, speaker: Speaker) -> Dataset:
    """The test stretches that the run saved, whose files must be as they were."""
    saved = run.manifest.split.of("test")
    names = {stretch.recording for stretch in saved}
    wanted = tuple(each for each in speaker.recordings if each.name in names)
    speaker = replace(speaker, recordings=wanted or speaker.recordings[:1], problems=())
    dataset = repaired_as_fitted(run, speaker)
    now = {checked.info.name: checked.info for checked in dataset.repaired.with_sound}
    for info in run.manifest.takes:
        if info.name in names and now.get(info.name) != info:
            raise InputError(
                f"{info.name}: this test recording has changed or gone since the fit; restore it, "
                "or give --corpus to score what is there"
            )
    return replace(dataset, split=replace(dataset.split, stretches=tuple(saved)))


def unlearnt_part(run: Run, speaker: Speaker) -> Dataset:
    """What the run has never met, and its test stretches under any name, each once."""
    dataset = repaired_as_fitted(run, speaker)
    found, own = dataset.repaired, run.manifest.takes
    prints = _own_fingerprints(run)
    met = _met(run, prints, found)
    stretches, problems = [], []
    for checked in found.with_sound:
        name = checked.info.name
        if whole := dataset.split.of("test", recording=name):
            stretches += _unlearnt(run, whole, met[name])
        if others := [info.name for info, _ in met[name] if info.name != name]:
            message = f"the run knows it as {others[0]}, so what it learnt from is not scored"
            problems.append(Problem(name, message, "repaired"))
        if not met[name] and len(prints) < len(own):
            message = (
                "scored as new, but this run has no fingerprints and would miss a cut copy of "
                f"what it learnt from; put its recordings back in {run.manifest.corpus}, or refit"
            )
            problems.append(Problem(name, message))
    split = replace(dataset.split, stretches=tuple(stretches))
    split, copies = without_repeats(split, repeats(found, split))
    return replace(dataset, repaired=found.noting([*problems, *copies]), split=split)


def has_learnt(run: Run, found: RepairedSpeaker, stretches: Sequence[Stretch]) -> bool:
    """Whether the run learnt from any of these stretches, under whatever name."""
    met = _met(run, _own_fingerprints(run), found)
    return any(
        min(each.end, learnt.end + offset) - max(each.start, learnt.start + offset) > _SAME_SECONDS
        for each in stretches
        for info, offset in met[each.recording]
        for learnt in run.manifest.split.of("train", "valid", recording=info.name)
    )


def _own_fingerprints(run: Run) -> dict[int, Fingerprint]:
    """Of the run's recordings, by index. If it saved none, of those that are still as they were."""
    if saved := select_prefix(run.profile.arrays, "fingerprints"):
        return dict(enumerate(fingerprints.from_arrays(saved)))
    try:
        found = repaired_as_fitted(run, speaker_of(run, None)).repaired
    except InputError:
        return {}
    now = {checked.info.name: checked for checked in found.paired}
    kept = {
        index: now[info.name]
        for index, info in enumerate(run.manifest.takes)
        if info.name in now and now[info.name].info == info
    }
    return dict(zip(kept, fingerprints_of(found, list(kept.values())), strict=True))


def _met(
    run: Run, prints: Mapping[int, Fingerprint], found: RepairedSpeaker
) -> dict[str, list[tuple[RecordingInfo, float]]]:
    """For each recording by name: those of the run that lie in it, and how much later they do."""
    own, infos = run.manifest.takes, [checked.info for checked in found.with_sound]
    indices, offsets = list(prints), {}
    both = [*prints.values(), *fingerprints_of(found, found.with_sound)]
    for first, later, offset in fingerprints.find_overlaps(both):
        if first < len(prints) <= later:
            offsets[indices[first], infos[later - len(prints)].name] = offset
    for info in infos:
        for index, known in enumerate(own):
            if known.audio_digest == info.audio_digest:
                offsets[index, info.name] = 0.0
            elif known.digest == info.digest or (index not in prints and _as_long(known, info)):
                offsets.setdefault((index, info.name), info.correction - known.correction)
    used = {stretch.recording for stretch in run.manifest.split.stretches}
    met: dict[str, list[tuple[RecordingInfo, float]]] = {info.name: [] for info in infos}
    for (index, name), offset in offsets.items():
        if own[index].name in used:
            met[name].append((own[index], offset))
    return met


def _as_long(known: RecordingInfo, info: RecordingInfo) -> bool:
    """All that a run without fingerprints can tell a re-encoded recording by."""
    sounds = abs((known.audio_seconds or 0) - (info.audio_seconds or 0)) < _SAME_SECONDS
    return known.frames == info.frames and (sounds or known.name == info.name)


def _unlearnt(
    run: Run, whole: Sequence[Stretch], met: Sequence[tuple[RecordingInfo, float]]
) -> list[Stretch]:
    """Of one recording: the run's test stretches in it, and all that is new to the run."""
    split, known, learnt, tested = run.manifest.split, [], list[Stretch](), list[Stretch]()
    for info, offset in met:
        end = offset + (info.audio_seconds or 0)
        known.append((offset - GUARD_SECONDS, end + GUARD_SECONDS))
        for each in split.of("train", "valid", "test", recording=info.name):
            moved = replace(each, start=each.start + offset, end=each.end + offset)
            (tested if each.part == "test" else learnt).append(moved)
    taken = [(each.start, each.end) for each in learnt]
    taken += [(-math.inf, whole[0].start), (whole[-1].end, math.inf)]
    kept = [left for each in whole for left in without(each, known)]
    for each in tested:
        kept += without(replace(each, recording=whole[0].recording), taken)
        taken.append((each.start, each.end))
    return sorted(kept, key=lambda each: each.start)


def _settings(run: Run) -> DataSettings:
    """How the run's recordings were repaired, without the files that only spoke of those."""
    data = run.manifest.plan.data
    align = "none" if data["align"] == "none" else "auto"
    repairs = ("sync", "brightness", "upright", "captions")
    kept = {key: value for key, value in data.items() if key in repairs}
    return changed(DataSettings(), {"align": align, **kept})


def _run_reference(run: Run) -> RunReference:
    return RunReference(run.target, run.profile.reference_head(run.manifest), run.manifest.takes)
