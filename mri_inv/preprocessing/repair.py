"""Checking a speaker's recordings and fixing their repairs, before any model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Sound, Speaker
from mri_inv.core.target import CoilTarget, ImageTarget, Target
from mri_inv.corpus.audio import read_audio
from mri_inv.preprocessing import coils, images, offsets
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.checking import CheckedRecording, check_recordings
from mri_inv.preprocessing.dead_sound import is_heard
from mri_inv.preprocessing.images import ReferenceHead
from mri_inv.preprocessing.info import RecordingInfo, runs_of
from mri_inv.preprocessing.left_out import clear_of_captions, frame_problems
from mri_inv.preprocessing.orientation import reframed
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.sync_signals import summarise

_MOST_TEACHERS = 12


@dataclass(frozen=True)
class RunReference:
    """What a run has settled: new recordings must match it, and its own keep their repairs."""

    target: Target
    head: ReferenceHead | None
    infos: tuple[RecordingInfo, ...]


class Placed(NamedTuple):
    """A recording's repaired `(T, D)` frames, laid along its sound."""

    values: np.ndarray
    times: np.ndarray
    mask: np.ndarray
    own_times: np.ndarray
    """In its video or coil file."""


@dataclass(frozen=True)
class RepairedSpeaker:
    speaker: Speaker
    target: Target
    recordings: tuple[CheckedRecording, ...]
    """The recordings whose movement is usable, each with its repairs."""
    set_aside: tuple[CheckedRecording, ...]
    problems: tuple[Problem, ...]
    head: ReferenceHead | None
    cache: Cache

    @property
    def paired(self) -> list[CheckedRecording]:
        """The usable recordings that have a sound beside them."""
        return [checked for checked in self.recordings if checked.info.audio_digest]

    @property
    def with_sound(self) -> list[CheckedRecording]:
        """Those whose sound is their own."""
        return [checked for checked in self.paired if not checked.info.mismatched]

    def noting(self, problems: Sequence[Problem]) -> "RepairedSpeaker":
        return replace(self, problems=(*self.problems, *problems))

    def placed(self, checked: CheckedRecording) -> Placed:
        """The frames that lie within the recording's sound. Where that is dead, none counts."""
        arrays, info = self.targets(checked), checked.info
        frames, times, counts = info.clock.place(arrays["times"])
        rows = slice(*np.searchsorted(times, [0, info.audio_seconds or 0]))
        frames, times = frames[rows], times[rows]
        mask = arrays["mask"][frames] & counts[rows] & is_heard(times, info.dead_sound)
        return Placed(arrays["values"][frames], times, mask, arrays["times"][frames])

    def targets(self, checked: CheckedRecording) -> Arrays:
        """A recording's repaired `values`, their `times` on its own clock, and their `mask`."""
        info, target = checked.info, self.target
        repairs = (info.alignment, info.gain, info.black, checked.recording.sensors)
        cleaning = (info.framing, info.captions, runs_of(info.usable()))

        def read() -> Arrays:
            if isinstance(target, CoilTarget):
                return coils.read_coils(checked.recording, target)
            return images.read_images(checked.recording, info, target)

        # The times of pictures follow from the recording's own rate, not the speaker's.
        columns = target if isinstance(target, CoilTarget) else target.crop
        return self.cache.get(("targets", info.digest, info.fps, repairs, cleaning, columns), read)


def repair_speaker(
    speaker: Speaker,
    settings: DataSettings,
    cache: Cache,
    run_reference: RunReference | None = None,
) -> RepairedSpeaker:
    """Read, check and repair. A recording that cannot be used is named, and the others go on."""
    recordings, problems = check_recordings(speaker, cache, erase=settings.captions == "auto")
    met = (
        {(info.digest, info.audio_digest): info for info in run_reference.infos}
        if run_reference
        else {}
    )
    known, new = [], []
    for checked in recordings:
        own = met.get((checked.info.digest, checked.info.audio_digest))
        if own and (own.frames, own.fps) == (checked.info.frames, checked.info.fps):
            framed = reframed(checked, own.framing) if speaker.kind == "mri" else checked
            known.append(replace(framed, info=replace(own, name=checked.info.name)))
        else:
            new.append(checked)
    if run_reference and not new:
        found = RepairedSpeaker(
            speaker, run_reference.target, (), (), (), run_reference.head, cache
        )
    else:
        start = _repair_images if speaker.kind == "mri" else _repair_coils
        found = _synchronised(start(speaker, new, settings, cache, run_reference), known, settings)
        found = _at_one_rate(found, run_reference)
    found = replace(found, recordings=(*known, *found.recordings))
    names = {checked.info.name for checked in found.recordings}
    late = [
        problem for checked in found.recordings for problem in offsets.offset_problems(checked.info)
    ]
    return replace(
        found,
        set_aside=tuple(checked for checked in recordings if checked.info.name not in names),
        problems=(*speaker.problems, *problems, *found.problems, *late),
    )


def sound_of(recording: Recording) -> Sound:
    if recording.audio is None:
        raise InputError(f"{recording.name}: no audio; put a WAV of the same name beside it")
    return read_audio(recording.audio)


def _repair_images(
    speaker: Speaker,
    recordings: Sequence[CheckedRecording],
    settings: DataSettings,
    cache: Cache,
    run_reference: RunReference | None,
) -> RepairedSpeaker:
    head = run_reference.head if run_reference else None
    target = (
        run_reference.target
        if run_reference and isinstance(run_reference.target, ImageTarget)
        else None
    )
    turn = settings.upright == "auto"
    recordings, problems = images.comparable(recordings, head.mean if head else None, turn=turn)
    require_some(recordings, problems)
    white = (head.white if head else None) or images.white_of(recordings)
    recordings = images.in_grey_levels(recordings, white)
    reference = head.reference if head else None
    recordings, reference, unaligned = images.aligned(
        recordings, speaker, settings, cache, reference
    )
    require_some(recordings, unaligned)
    problems += unaligned
    if settings.brightness == "auto":
        recordings, changed = images.matched(recordings, head.mean if head else None)
        problems += changed
    problems += [problem for checked in recordings for problem in frame_problems(checked.info)]
    pairs = [
        images.repaired(checked.info, checked.mean, checked.deviation) for checked in recordings
    ]
    mean, deviation = images.pooled(pairs, [checked.info.frames for checked in recordings])
    if target is None:
        pixel_mm = speaker.pixel_mm or recordings[0].pixel_mm
        crop = images.choose_crop(speaker, settings, mean, deviation, pixel_mm)
        target = ImageTarget(crop, recordings[0].info.fps, pixel_mm)
    recordings, captioned = clear_of_captions(recordings, target.crop)
    require_some(recordings, captioned)
    problems += captioned
    head = head or ReferenceHead(reference, mean, white)
    return RepairedSpeaker(speaker, target, tuple(recordings), (), tuple(problems), head, cache)


def _repair_coils(
    speaker: Speaker,
    recordings: Sequence[CheckedRecording],
    settings: DataSettings,
    cache: Cache,
    run_reference: RunReference | None,
) -> RepairedSpeaker:
    if run_reference and isinstance(run_reference.target, CoilTarget):
        target, problems = run_reference.target, list[Problem]()
    else:
        target, problems = coils.coil_target(recordings)
    recordings, odd = coils.complete(recordings, target)
    require_some(recordings, odd)
    found = RepairedSpeaker(speaker, target, tuple(recordings), (), (), None, cache)
    gaps = [
        p
        for checked in recordings
        for p in coils.dropouts(checked.info.name, found.targets(checked), target)
    ]
    return replace(found, problems=(*problems, *odd, *gaps))


def _synchronised(
    found: RepairedSpeaker, known: Sequence[CheckedRecording], settings: DataSettings
) -> RepairedSpeaker:
    """With each recording's clock. A few that a run has `known` help to find those of new ones."""
    recordings = {checked.info.name: checked for checked in (*found.recordings, *known)}
    infos = {name: checked.info for name, checked in recordings.items()}

    def summary(info: RecordingInfo) -> Arrays:
        arrays = found.targets(recordings[info.name])
        frames = arrays["values"].reshape(-1, *found.target.shape)
        sound = sound_of(recordings[info.name].recording)
        return summarise(frames, arrays["times"], arrays["mask"], sound, info.dead_sound)

    if settings.sync == "auto" and found.paired:
        heard = [checked.info for checked in (*found.paired, *known[:_MOST_TEACHERS])]
        infos |= offsets.estimated(heard, summary, found.target, found.cache)
    if settings.offsets:
        names = [recording.name for recording in found.speaker.recordings]
        by_hand = offsets.read_offsets(settings.offsets, names)
        infos |= {n: offsets.set_by_hand(infos[n], by_hand[n]) for n in by_hand if n in infos}
    return replace(
        found, recordings=tuple(replace(s, info=infos[s.info.name]) for s in found.recordings)
    )


def _at_one_rate(found: RepairedSpeaker, run_reference: RunReference | None) -> RepairedSpeaker:
    """Pictures at the speaker's true rate, which only the sync can tell. Coils are resampled."""
    if isinstance(found.target, CoilTarget):
        return found
    fps = run_reference.target.fps if run_reference else images.usual_fps(found.recordings)
    recordings, odd = images.at_one_rate(found.recordings, fps)
    target = replace(found.target, fps=fps)
    return replace(found, target=target, recordings=tuple(recordings)).noting(odd)


def require_some(recordings: Sequence[CheckedRecording], problems: Sequence[Problem]) -> None:
    if not recordings:
        cause = next(problem for problem in problems if problem.outcome == "skipped")
        raise InputError(f"no recording can be used; {cause}")
