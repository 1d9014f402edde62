"""Checking a speaker's recordings and fixing their repairs, before any model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Sound, Speaker
from mri_inv.core.target import CoilTarget, ImageTarget, Target
from mri_inv.corpus.audio import read_audio
from mri_inv.preprocessing import coils, images, offsets
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.images import Anchor
from mri_inv.preprocessing.left_out import clear_of_captions, frame_problems
from mri_inv.preprocessing.orientation import reframed
from mri_inv.preprocessing.scan import Scan, scan_speaker
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.sync_signals import summarise
from mri_inv.preprocessing.take import Take, runs_of


@dataclass(frozen=True)
class Precedent:
    """What a run has settled: new recordings must match it, and its own keep their repairs."""

    target: Target
    anchor: Anchor | None
    takes: tuple[Take, ...]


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
    def heard(self) -> list[Scan]:
        """The usable recordings that have sound."""
        return [scan for scan in self.scans if scan.take.audio_digest]

    def targets(self, scan: Scan) -> Arrays:
        """A recording's repaired `values`, their `times` on its own clock, and their `mask`."""
        take, target = scan.take, self.target
        repairs = (take.alignment, take.gain, take.black, scan.recording.sensors)
        cleaning = (take.framing, take.captions, runs_of(take.usable()))

        def read() -> Arrays:
            if isinstance(target, CoilTarget):
                return coils.read_coils(scan.recording, target)
            return images.read_images(scan.recording, take, target)

        return self.cache.get(("targets", take.digest, take.fps, repairs, cleaning, target), read)


def survey(
    speaker: Speaker, settings: DataSettings, cache: Cache, precedent: Precedent | None = None
) -> Survey:
    """Read, check and repair. A recording that cannot be used is named, and the others go on."""
    scans, problems = scan_speaker(speaker, cache)
    met = {(take.digest, take.audio_digest): take for take in precedent.takes} if precedent else {}
    known, new = [], []
    for scan in scans:
        if own := met.get((scan.take.digest, scan.take.audio_digest)):
            framed = reframed(scan, own.framing) if speaker.kind == "mri" else scan
            known.append(replace(framed, take=replace(own, name=scan.take.name)))
        else:
            new.append(scan)
    if precedent and not new:
        found = Survey(speaker, precedent.target, (), (), (), precedent.anchor, cache)
    else:
        start = _survey_images if speaker.kind == "mri" else _survey_coils
        found = _synchronised(start(speaker, new, settings, cache, precedent), settings)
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
    scans, problems = images.comparable(scans, anchor.mean if anchor else None, target)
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


def _synchronised(found: Survey, settings: DataSettings) -> Survey:
    scans = {scan.take.name: scan for scan in found.scans}
    takes = {name: scan.take for name, scan in scans.items()}

    def summary(take: Take) -> Arrays:
        arrays = found.targets(scans[take.name])
        frames = arrays["values"].reshape(-1, *found.target.shape)
        sound = sound_of(scans[take.name].recording)
        return summarise(frames, arrays["times"], arrays["mask"], sound)

    if settings.sync == "auto" and found.heard:
        heard = [scan.take for scan in found.heard]
        takes |= offsets.estimated(heard, summary, found.target, found.cache)
    if settings.offsets:
        names = [recording.name for recording in found.speaker.recordings]
        by_hand = offsets.read_offsets(settings.offsets, names)
        takes |= {n: offsets.set_by_hand(takes[n], by_hand[n]) for n in by_hand if n in takes}
    return replace(found, scans=tuple(replace(scans[name], take=takes[name]) for name in scans))


def require_some(scans: Sequence[Scan], problems: Sequence[Problem]) -> None:
    if not scans:
        cause = next(problem for problem in problems if problem.outcome == "skipped")
        raise InputError(f"no recording can be used; {cause}")
