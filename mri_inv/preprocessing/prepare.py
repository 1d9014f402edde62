"""From a speaker to a dataset: the repairs, the labels and the split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Part, Problem, Speaker
from mri_inv.corpus.folds import split_folds
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.split_rules import split_speaker
from mri_inv.corpus.splits import Span, Split, Stretch, in_stretches, read_split
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.copies import repeats, without_repeats
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import worst_first
from mri_inv.preprocessing.repair import repair_speaker
from mri_inv.preprocessing.repaired import RepairedSpeaker
from mri_inv.preprocessing.settings import DataSettings

_FEWEST_FRAMES: dict[Part, int] = {"train": 8, "valid": 3}
_LABELS_OVERRUN = 1.0


def prepare(speaker: Speaker, settings: DataSettings, cache: Cache) -> Dataset:
    return divided(*labelled_spans(repair_speaker(speaker, settings, cache)), settings)


def labelled_spans(found: RepairedSpeaker) -> tuple[RepairedSpeaker, list[Span]]:
    """Each recording's usable seconds and labels, and `found` with any new problems."""
    spans, problems = [], []
    for checked in found.with_sound:
        info, labels = checked.info, tuple[Label, ...]()
        try:
            labels = _labels(checked)
        except InputError as error:
            problems.append(Problem(info.name, f"used without labels: {error}"))
        placed, half = found.placed(checked), 0.5 / float(found.target.fps)
        if len(times := placed.times[placed.mask]):
            start, end = max(times[0] - half, 0), min(times[-1] + half, info.audio_seconds or 0)
            spans.append(
                Span(checked.recording, round(float(start), 6), round(float(end), 6), labels)
            )
        else:
            problems.append(Problem(info.name, "no usable frame has any sound", "skipped"))
    return found.noting(problems), spans


def require_spans(found: RepairedSpeaker, spans: Sequence[Span]) -> None:
    if not spans:
        cause = worst_first(found.problems)[0]
        cure = "" if found.paired else "; each needs a sound track, or a WAV of the same name"
        raise InputError(
            f"{found.speaker.name}: no recording has both movement and sound ({cause}){cure}"
        )


def divided(found: RepairedSpeaker, spans: Sequence[Span], settings: DataSettings) -> Dataset:
    """Split the spans, and make the choices that must not see the test frames."""
    require_spans(found, spans)
    split, copies = _split(found, spans, settings)
    found, labels = found.noting(copies), {span.recording.name: span.labels for span in spans}
    dataset = Dataset(found, settings, split, labels, 0)
    _require_frames(dataset, "hold out less with --test-fraction or --split")
    learnt_from = dataset.recordings("train", "valid")
    bandwidth = round(
        float(np.median([checked.info.bandwidth or 0 for checked in learnt_from])), -2
    )
    found = found.preparation.after_split(found, split, settings)
    return Dataset(found, settings, split, labels, bandwidth)


def in_folds(dataset: Dataset, count: int) -> list[Dataset]:
    """The same repairs and crop, with each frame in one of their test parts."""
    if count == 1:
        return [dataset]
    repeated = repeats(dataset.repaired, dataset.split)
    splits = split_folds(original_spans(dataset), count, dataset.settings.guard)
    folds = [replace(dataset, split=without_repeats(each, repeated)[0]) for each in splits]
    for each in folds:
        _require_frames(each, "give more folds")
    return folds


def original_spans(dataset: Dataset) -> list[Span]:
    """Of the recordings that it uses."""
    names = {stretch.recording for stretch in dataset.split.stretches}
    return [each for each in labelled_spans(dataset.repaired)[1] if each.recording.name in names]


def usable_stretches(dataset: Dataset, part: Part) -> list[Stretch]:
    """Those with a frame that counts."""
    usable = []
    for checked in dataset.recordings(part):
        placed = dataset.repaired.placed(checked)
        own = dataset.split.of(part, recording=checked.info.name)
        usable += [each for each in own if in_stretches(placed.times[placed.mask], [each]).any()]
    return usable


def _labels(checked: CheckedRecording) -> tuple[Label, ...]:
    source, seconds = checked.recording.labels, checked.info.audio_seconds or 0
    labels = read_labels(source, checked.recording.audio) if source else ()
    end = max((each.start for each in labels if each.phone), default=0)
    if end > 1.5 * seconds + _LABELS_OVERRUN:
        raise InputError(
            f"{source}: its phones run to {end:.1f} s, and the sound ends at {seconds:.1f} s; "
            "give this recording's own labels, with times in seconds"
        )
    return labels


def _split(
    found: RepairedSpeaker, spans: Sequence[Span], settings: DataSettings
) -> tuple[Split, list[Problem]]:
    """The split without copies, and a problem for each of those."""
    if settings.split:
        known = [each.name for each in found.speaker.recordings]
        split = read_split(settings.split, spans, known).guarded(settings.guard)
    else:
        split = split_speaker(spans, settings.test_fraction, settings.guard)
    repeated = repeats(found, split)
    kept, problems = without_repeats(split, repeated)
    if problems and not settings.split:
        # Split again without the copies, or a part that held only those would now be empty.
        names = {stretch.recording for stretch in kept.stretches}
        originals = [span for span in spans if span.recording.name in names]
        split = split_speaker(originals, settings.test_fraction, settings.guard)
        kept, _ = without_repeats(split, repeated)
    return kept, problems


def _require_frames(dataset: Dataset, cure: str) -> None:
    for part, fewest in _FEWEST_FRAMES.items():
        frames = 0
        for checked in dataset.recordings(part):
            placed = dataset.repaired.placed(checked)
            inside = in_stretches(placed.times, dataset.split.of(part, recording=checked.info.name))
            if (frames := frames + np.sum(placed.mask & inside)) >= fewest:
                break
        else:
            raise InputError(
                f"{dataset.repaired.speaker.name}: only {frames} usable frames fall in part "
                f"{part}, with {dataset.split.guard:g} s left between the parts and copies left "
                f"out; add recordings, or {cure}"
            )
