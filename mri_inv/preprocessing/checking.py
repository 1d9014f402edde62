"""The first reading of a speaker's files: lengths, rates and mean images, without any repair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from pydantic import TypeAdapter

from mri_inv.core.blocks import blocks
from mri_inv.core.errors import InputError
from mri_inv.core.progress import track
from mri_inv.core.recording import Problem, Recording, Speaker
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.sources import content_digest
from mri_inv.features.conditioning import bandwidth, block_powers
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.dead_sound import dead_sound_problems, dead_stretches
from mri_inv.preprocessing.info import Caption, RecordingInfo, runs_of

CAPTIONS = TypeAdapter(tuple[Caption, ...])

ReadFacts = Callable[[Recording, bool], Arrays]
"""As `Preparation.facts`."""


@dataclass(frozen=True)
class CheckedRecording:
    """A recording, with the mean and deviation over time of its pixels or channels."""

    recording: Recording
    info: RecordingInfo
    mean: np.ndarray
    deviation: np.ndarray
    pixel_mm: float | None = None
    white: float | None = None
    """The value that a scanner's stack hardly exceeds; None if it is in grey levels already."""
    channels: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    """What was found wrong while its files were read."""
    file_shape: tuple[int, ...] = ()
    """The shape of a frame in the file, before any framing."""


def check_recordings(
    speaker: Speaker, read: ReadFacts, cache: Cache, *, erase: bool = True
) -> tuple[list[CheckedRecording], list[Problem]]:
    """Read each recording. One that cannot be read is a problem, unless none can.

    With `erase`, pictures are searched for captions, and measured without them.
    """
    recordings, problems, errors = [], [], []
    for recording in track(speaker.recordings, "Reading recordings"):
        try:
            checked = _check_movement(recording, speaker, read, cache, erase)
        except InputError as error:
            errors.append(error)
            problems.append(Problem(recording.name, str(error), "skipped"))
            continue
        try:
            checked = _with_audio(checked, cache)
        except InputError as error:
            problems.append(Problem(recording.name, str(error), "skipped"))
        problems += checked.problems
        recordings.append(checked)
    if not recordings:
        raise errors[0]
    return recordings, problems


def moments(frames: np.ndarray) -> Arrays:
    """The float32 `mean` and `deviation` over the first axis."""
    mean = frames.mean(0, dtype=np.float64).astype(np.float32)
    parts = (frames[rows] - mean for rows in blocks(len(frames), mean.size))
    squares = sum(np.square(each, dtype=np.float32).sum(0) for each in parts)
    return {"mean": mean, "deviation": np.sqrt(squares / len(frames))}


def usual(recordings: Sequence[CheckedRecording], values: Sequence[object]) -> int:
    """The index of the first recording whose value most seconds share, counting sound first."""
    seconds: dict[object, np.ndarray] = {}
    for checked, value in zip(recordings, values, strict=True):
        heard = checked.info.seconds * np.array([bool(checked.info.audio_digest), 1])
        seconds[value] = seconds.get(value, 0) + heard
    return values.index(max(seconds, key=lambda value: tuple(seconds[value])))


def of_usual_size(recordings: Sequence[CheckedRecording]) -> CheckedRecording:
    return recordings[usual(recordings, [checked.mean.shape for checked in recordings])]


def _check_movement(
    recording: Recording, speaker: Speaker, read: ReadFacts, cache: Cache, erase: bool
) -> CheckedRecording:
    digest = content_digest(recording.movement)
    key = ("facts", speaker.kind, digest, recording.fps, recording.sensors, speaker.layout, erase)
    facts = cache.get(key, lambda: read(recording, erase))
    info = RecordingInfo(
        recording.name,
        digest,
        int(facts["frames"]),
        Fraction(str(facts["fps"])),
        settling_frames=int(facts.get("settling", 0)),
        blank_frames=tuple(map(int, facts.get("blank", ()))),
        unsettled=runs_of(facts.get("unsettled", np.zeros(0, bool))),
        frozen=runs_of(facts.get("frozen", np.zeros(0, bool))),
        captions=CAPTIONS.validate_json(str(facts.get("captions", "[]"))),
    )
    return CheckedRecording(
        recording,
        info,
        facts["mean"],
        facts["deviation"],
        float(facts.get("pixel_mm", 0)) or None,
        float(facts.get("white", 0)) or None,
        tuple(map(str, facts.get("channels", ()))),
        tuple(Problem(recording.name, *each) for each in facts["problems"].tolist()),
        facts["mean"].shape,
    )


def _with_audio(checked: CheckedRecording, cache: Cache) -> CheckedRecording:
    audio, name = checked.recording.audio, checked.recording.name
    if audio is None:
        raise InputError("no audio")

    def measure() -> Arrays:
        sound = read_audio(audio)
        if not block_powers(sound).any():
            raise InputError("its audio is silent")
        return {
            "seconds": np.array(sound.seconds),
            "bandwidth": np.array(bandwidth(sound)),
            "dead": np.array(dead_stretches(sound)),
            "problems": np.array([(each.message, each.outcome) for each in sound.problems]),
        }

    digest = content_digest(audio)
    facts = cache.get(("audio", digest), measure)
    info = replace(
        checked.info,
        audio_digest=digest,
        audio_seconds=float(facts["seconds"]),
        bandwidth=float(facts["bandwidth"]),
        dead_sound=tuple(map(tuple, facts["dead"].tolist())),
    )
    problems = [Problem(name, *each) for each in facts["problems"].tolist()]
    problems += dead_sound_problems(name, info.dead_sound)
    return replace(checked, info=info, problems=(*checked.problems, *problems))
