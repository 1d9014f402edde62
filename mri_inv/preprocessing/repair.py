"""Checking a speaker's recordings and fixing their repairs, before any model sees them."""

from collections.abc import Sequence
from dataclasses import replace

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording, Sound, Speaker
from mri_inv.corpus.audio import read_audio
from mri_inv.preprocessing import offsets
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.checking import CheckedRecording, check_recordings
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.kind import preparation_of
from mri_inv.preprocessing.repaired import RepairedSpeaker, RunReference
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.sync_signals import summarise

_MOST_KNOWN = 12


def repair_speaker(
    speaker: Speaker,
    settings: DataSettings,
    cache: Cache,
    run_reference: RunReference | None = None,
) -> RepairedSpeaker:
    """Read, check and repair. A recording that cannot be used is named, and the others go on."""
    preparation, erase = preparation_of(speaker), settings.captions == "auto"
    recordings, problems = check_recordings(speaker, preparation.facts, cache, erase=erase)
    met = (
        {(info.digest, info.audio_digest): info for info in run_reference.infos}
        if run_reference
        else {}
    )
    known, new = [], []
    for checked in recordings:
        own = met.get((checked.info.digest, checked.info.audio_digest))
        if own and (own.frames, own.fps) == (checked.info.frames, checked.info.fps):
            known.append(preparation.repair_as(checked, replace(own, name=checked.info.name)))
        else:
            new.append(checked)
    if run_reference and not new:
        found = RepairedSpeaker(
            speaker, preparation, cache, run_reference.target, head=run_reference.head
        )
    else:
        found = preparation.repair(speaker, new, settings, cache, run_reference)
        found = preparation.after_sync(_synchronised(found, known, settings), run_reference)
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


def _synchronised(
    found: RepairedSpeaker, known: Sequence[CheckedRecording], settings: DataSettings
) -> RepairedSpeaker:
    """Find how late each recording's sound is. Some that a run has `known` serve as examples."""
    recordings = {checked.info.name: checked for checked in (*found.recordings, *known)}
    infos = {name: checked.info for name, checked in recordings.items()}

    def summary(info: RecordingInfo) -> Arrays:
        arrays = found.targets(recordings[info.name])
        frames = arrays["values"].reshape(-1, *found.target.shape)
        sound = sound_of(recordings[info.name].recording)
        return summarise(frames, arrays["times"], arrays["mask"], sound, info.dead_sound)

    if settings.sync == "auto" and found.paired:
        heard = [checked.info for checked in (*found.paired, *known[:_MOST_KNOWN])]
        infos |= offsets.estimated(heard, summary, found.target, found.cache)
    if settings.offsets:
        names = [recording.name for recording in found.speaker.recordings]
        by_hand = offsets.read_offsets(settings.offsets, names)
        infos |= {n: offsets.set_by_hand(infos[n], by_hand[n]) for n in by_hand if n in infos}
    return replace(
        found,
        recordings=tuple(replace(each, info=infos[each.info.name]) for each in found.recordings),
    )
