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
from mri_inv.preprocessing.dead_sound import is_heard
from mri_inv.preprocessing.images import Anchor
from mri_inv.preprocessing.left_out import clear_of_captions, frame_problems
from mri_inv.preprocessing.orientation import reframed
from mri_inv.preprocessing.scan import Scan, scan_speaker
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.sync_signals import summarise
from mri_inv.preprocessing.take import Take, runs_of

_MOST_TEACHERS = 12


@dataclass(frozen=True)
class Precedent:
    """What a run has settled: new recordings must match it, and its own keep their repairs."""

    target: Target
    anchor: Anchor | None
    takes: tuple[Take, ...]


class Placed(NamedTuple):
    """A recording's repaired `(T, D)` frames, laid along its sound."""

    values: np.ndarray
    times: np.ndarray
    mask: np.ndarray
    own_times: np.ndarray
    """In its video or coil file."""


@dataclass(frozen=True)
class Survey:
    speaker: Speaker
    target: Target
    scans: tuple[Scan, ...]
    """The recordings whose movement is usable, each with its repairs."""
    set_aside: tuple[Scan, ...]
    problems: tuple[Problem, ...]
    anchor: Anchor | None
    cache: Cache

    @property
    def paired(self) -> list[Scan]:
        """The usable recordings that have a sound beside them."""
        return [scan for scan in self.scans if scan.take.audio_digest]

    @property
    def heard(self) -> list[Scan]:
        """Those whose sound is their own."""
        return [scan for scan in self.paired if not scan.take.mismatched]

    def noting(self, problems: Sequence[Problem]) -> "Survey":
        return replace(self, problems=(*self.problems, *problems))

    def placed(self, scan: Scan) -> Placed:
        """The frames that lie within the recording's sound. Where that is dead, none counts."""
        arrays, take = self.targets(scan), scan.take
        frames, times, counts = take.clock.place(arrays["times"])
        rows = slice(*np.searchsorted(times, [0, take.audio_seconds or 0]))
        frames, times = frames[rows], times[rows]
        mask = arrays["mask"][frames] & counts[rows] & is_heard(times, take.dead_sound)
        return Placed(arrays["values"][frames], times, mask, arrays["times"][frames])

    def targets(self, scan: Scan) -> Arrays:
        """A recording's repaired `values`, their `times` on its own clock, and their `mask`."""
        take, target = scan.take, self.target
        repairs = (take.alignment, take.gain, take.black, scan.recording.sensors)
        cleaning = (take.framing, take.captions, runs_of(take.usable()))

        def read() -> Arrays:
            if isinstance(target, CoilTarget):
                return coils.read_coils(scan.recording, target)
            return images.read_images(scan.recording, take, target)

        # The times of pictures follow from the recording's own rate, not the speaker's.
        columns = target if isinstance(target, CoilTarget) else target.crop
        return self.cache.get(("targets", take.digest, take.fps, repairs, cleaning, columns), read)


def survey(
    speaker: Speaker, settings: DataSettings, cache: Cache, precedent: Precedent | None = None
) -> Survey:
    """Read, check and repair. A recording that cannot be used is named, and the others go on."""
    scans, problems = scan_speaker(speaker, cache, erase=settings.captions == "auto")
    met = {(take.digest, take.audio_digest): take for take in precedent.takes} if precedent else {}
    known, new = [], []
    for scan in scans:
        own = met.get((scan.take.digest, scan.take.audio_digest))
        if own and (own.frames, own.fps) == (scan.take.frames, scan.take.fps):
            framed = reframed(scan, own.framing) if speaker.kind == "mri" else scan
            known.append(replace(framed, take=replace(own, name=scan.take.name)))
        else:
            new.append(scan)
    if precedent and not new:
        found = Survey(speaker, precedent.target, (), (), (), precedent.anchor, cache)
    else:
        start = _survey_images if speaker.kind == "mri" else _survey_coils
        found = _synchronised(start(speaker, new, settings, cache, precedent), known, settings)
        found = _at_one_rate(found, precedent)
    found = replace(found, scans=(*known, *found.scans))
    names = {scan.take.name for scan in found.scans}
    late = [problem for scan in found.scans for problem in offsets.offset_problems(scan.take)]
    return replace(
        found,
        set_aside=tuple(scan for scan in scans if scan.take.name not in names),
        problems=(*speaker.problems, *problems, *found.problems, *late),
    )


def sound_of(recording: Recording) -> Sound:
    if recording.audio is None:
        raise InputError(f"{recording.name}: no audio; put a WAV of the same name beside it")
    return read_audio(recording.audio)


def _survey_images(
    speaker: Speaker,
    scans: Sequence[Scan],
    settings: DataSettings,
    cache: Cache,
    precedent: Precedent | None,
) -> Survey:
    anchor = precedent.anchor if precedent else None
    target = precedent.target if precedent and isinstance(precedent.target, ImageTarget) else None
    turn = settings.upright == "auto"
    scans, problems = images.comparable(scans, anchor.mean if anchor else None, turn=turn)
    require_some(scans, problems)
    white = (anchor.white if anchor else None) or images.white_of(scans)
    scans = images.in_grey_levels(scans, white)
    reference = anchor.reference if anchor else None
    scans, reference, unaligned = images.aligned(scans, speaker, settings, cache, reference)
    require_some(scans, unaligned)
    problems += unaligned
    if settings.brightness == "auto":
        scans, changed = images.matched(scans, anchor.mean if anchor else None)
        problems += changed
    problems += [problem for scan in scans for problem in frame_problems(scan.take)]
    pairs = [images.repaired(scan.take, scan.mean, scan.deviation) for scan in scans]
    mean, deviation = images.pooled(pairs, [scan.take.frames for scan in scans])
    if target is None:
        pixel_mm = speaker.pixel_mm or scans[0].pixel_mm
        crop = images.choose_crop(speaker, settings, mean, deviation, pixel_mm)
        target = ImageTarget(crop, scans[0].take.fps, pixel_mm)
    scans, captioned = clear_of_captions(scans, target.crop)
    require_some(scans, captioned)
    problems += captioned
    anchor = anchor or Anchor(reference, mean, white)
    return Survey(speaker, target, tuple(scans), (), tuple(problems), anchor, cache)


def _survey_coils(
    speaker: Speaker,
    scans: Sequence[Scan],
    settings: DataSettings,
    cache: Cache,
    precedent: Precedent | None,
) -> Survey:
    if precedent and isinstance(precedent.target, CoilTarget):
        target, problems = precedent.target, list[Problem]()
    else:
        target, problems = coils.coil_target(scans)
    scans, odd = coils.complete(scans, target)
    require_some(scans, odd)
    found = Survey(speaker, target, tuple(scans), (), (), None, cache)
    gaps = [
        p for scan in scans for p in coils.dropouts(scan.take.name, found.targets(scan), target)
    ]
    return replace(found, problems=(*problems, *odd, *gaps))


def _synchronised(found: Survey, known: Sequence[Scan], settings: DataSettings) -> Survey:
    """With each recording's clock. A few that a run has `known` help to find those of new ones."""
    scans = {scan.take.name: scan for scan in (*found.scans, *known)}
    takes = {name: scan.take for name, scan in scans.items()}

    def summary(take: Take) -> Arrays:
        arrays = found.targets(scans[take.name])
        frames = arrays["values"].reshape(-1, *found.target.shape)
        sound = sound_of(scans[take.name].recording)
        return summarise(frames, arrays["times"], arrays["mask"], sound, take.dead_sound)

    if settings.sync == "auto" and found.paired:
        heard = [scan.take for scan in (*found.paired, *known[:_MOST_TEACHERS])]
        takes |= offsets.estimated(heard, summary, found.target, found.cache)
    if settings.offsets:
        names = [recording.name for recording in found.speaker.recordings]
        by_hand = offsets.read_offsets(settings.offsets, names)
        takes |= {n: offsets.set_by_hand(takes[n], by_hand[n]) for n in by_hand if n in takes}
    return replace(found, scans=tuple(replace(s, take=takes[s.take.name]) for s in found.scans))


def _at_one_rate(found: Survey, precedent: Precedent | None) -> Survey:
    """Pictures at the speaker's true rate, which only the sync can tell. Coils are resampled."""
    if isinstance(found.target, CoilTarget):
        return found
    fps = precedent.target.fps if precedent else images.usual_fps(found.scans)
    scans, odd = images.at_one_rate(found.scans, fps)
    target = replace(found.target, fps=fps)
    return replace(found, target=target, scans=tuple(scans)).noting(odd)


def require_some(scans: Sequence[Scan], problems: Sequence[Problem]) -> None:
    if not scans:
        cause = next(problem for problem in problems if problem.outcome == "skipped")
        raise InputError(f"no recording can be used; {cause}")
