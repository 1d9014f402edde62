"""A speaker whose repairs are known, and the repaired frames of each recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Speaker
from mri_inv.core.target import Target
from mri_inv.core.time import rows_between
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.dead_sound import is_heard
from mri_inv.preprocessing.images import ReferenceHead
from mri_inv.preprocessing.info import RecordingInfo, runs_of

if TYPE_CHECKING:
    from mri_inv.preprocessing.kind import Preparation


@dataclass(frozen=True)
class RunReference:
    """What a run has settled: new recordings must match it, and its own keep their repairs."""

    target: Target
    head: ReferenceHead | None
    infos: tuple[RecordingInfo, ...]


class TimedFrames(NamedTuple):
    """A recording's repaired `(T, D)` frames, laid along its sound."""

    values: np.ndarray
    times: np.ndarray
    mask: np.ndarray
    own_times: np.ndarray
    """The frames' times in their video or coil file."""


@dataclass(frozen=True)
class RepairedSpeaker:
    speaker: Speaker
    preparation: Preparation[Any]
    cache: Cache
    target: Target
    recordings: tuple[CheckedRecording, ...] = ()
    """The recordings whose movement is usable, each with its repairs."""
    set_aside: tuple[CheckedRecording, ...] = ()
    problems: tuple[Problem, ...] = ()
    head: ReferenceHead | None = None

    @property
    def paired(self) -> list[CheckedRecording]:
        """The usable recordings that have a sound beside them."""
        return [checked for checked in self.recordings if checked.info.audio_digest]

    @property
    def with_sound(self) -> list[CheckedRecording]:
        """Those whose sound is their own."""
        return [checked for checked in self.paired if not checked.info.mismatched]

    def noting(self, problems: Sequence[Problem]) -> RepairedSpeaker:
        return replace(self, problems=(*self.problems, *problems))

    def placed(self, checked: CheckedRecording) -> TimedFrames:
        """The frames that lie within the recording's sound. Where that is dead, none counts."""
        arrays, info = self.targets(checked), checked.info
        frames, times, counts = info.clock.place(arrays["times"])
        rows = rows_between(times, 0, info.audio_seconds or 0)
        frames, times = frames[rows], times[rows]
        mask = arrays["mask"][frames] & counts[rows] & is_heard(times, info.dead_sound)
        return TimedFrames(arrays["values"][frames], times, mask, arrays["times"][frames])

    def targets(self, checked: CheckedRecording) -> Arrays:
        """A recording's repaired `values`, their `times` on its own clock, and their `mask`."""
        info, target = checked.info, self.target
        repairs = (info.alignment, info.gain, info.black, checked.recording.sensors)
        cleaning = (info.framing, info.captions, runs_of(info.usable()))
        source = (info.digest, info.fps, repairs, cleaning, self.preparation.region(target))
        read = partial(self.preparation.read, checked, target)
        return self.cache.get(("targets", *source), read)


def require_some(recordings: Sequence[CheckedRecording], problems: Sequence[Problem]) -> None:
    if not recordings:
        cause = next(problem for problem in problems if problem.outcome == "skipped")
        raise InputError(f"no recording can be used; {cause}")
