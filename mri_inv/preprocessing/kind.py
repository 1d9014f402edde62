"""How each kind of target is read and repaired."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from mri_inv.core.errors import InputError
from mri_inv.core.per_kind import PerKind
from mri_inv.core.recording import Problem, Recording, Speaker, Tracks
from mri_inv.core.target import Target, TrackTarget
from mri_inv.corpus.kind import FILES
from mri_inv.corpus.splits import Split
from mri_inv.landmarks.head import MeanHead
from mri_inv.preprocessing import kinds
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.channels import dropouts, fill_gaps, track_facts, with_all_channels
from mri_inv.preprocessing.checking import CheckedRecording, usual
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.repaired import RepairedSpeaker, RunReference, require_some
from mri_inv.preprocessing.settings import DataSettings


class Preparation[OwnTarget: Target](ABC):
    """The steps that differ between kinds, in the order in which they are taken."""

    @abstractmethod
    def facts(self, recording: Recording, erase: bool) -> Arrays:
        """The count of `frames`, their `fps`, `mean` and `deviation`, and any `problems`.

        With `erase`, pictures are measured without their captions.
        """

    @abstractmethod
    def repair(
        self,
        speaker: Speaker,
        recordings: Sequence[CheckedRecording],
        settings: DataSettings,
        cache: Cache,
        run_reference: RunReference | None,
    ) -> RepairedSpeaker:
        """Choose the target, or take the run's, and make the recordings alike."""

    def repair_as(self, checked: CheckedRecording, info: RecordingInfo) -> CheckedRecording:
        """A recording that a run already knows, with the repairs in `info`."""
        return replace(checked, info=info)

    @abstractmethod
    def read(self, checked: CheckedRecording, target: OwnTarget) -> Arrays:
        """A recording's repaired `(T, D)` `values`, with their `times` and `mask`."""

    def region(self, target: OwnTarget) -> object:
        """As much of `target` as `read` depends on, to cache its result under."""
        return target

    def after_sync(
        self, found: RepairedSpeaker, run_reference: RunReference | None
    ) -> RepairedSpeaker:
        """Repairs that need each recording's clock."""
        return found

    def after_split(
        self, found: RepairedSpeaker, split: Split, settings: DataSettings
    ) -> RepairedSpeaker:
        """Choices that must not see the test part."""
        return found

    def heads(
        self, speaker: Speaker, settings: DataSettings, cache: Cache
    ) -> tuple[list[MeanHead], list[Problem]]:
        """The mean images that landmarks are marked on, and why any recording has none."""
        raise InputError(
            f"{speaker.name}: landmarks are marked on MRI, and this is {speaker.kind.upper()}"
        )


class TrackPreparation(Preparation[TrackTarget]):
    """For named channels. A subclass need only read them."""

    @abstractmethod
    def tracks(self, recording: Recording) -> Tracks:
        """What its movement file holds. A file that cannot be read raises an `InputError`."""

    def facts(self, recording: Recording, erase: bool) -> Arrays:
        return track_facts(self.tracks(recording))

    def repair(
        self,
        speaker: Speaker,
        recordings: Sequence[CheckedRecording],
        settings: DataSettings,
        cache: Cache,
        run_reference: RunReference | None,
    ) -> RepairedSpeaker:
        if run_reference:
            target, problems = cast(TrackTarget, run_reference.target), list[Problem]()
        else:
            target, problems = self.choose_target(speaker, recordings)
        recordings, odd = self.usable(recordings, target)
        require_some(recordings, odd)
        found = RepairedSpeaker(speaker, self, cache, target, tuple(recordings))
        sensors = [self.sensor_of(channel) for channel in target.channels]
        for checked in recordings:
            odd += dropouts(checked.info.name, found.targets(checked), sensors)
        return found.noting([*problems, *odd])

    def choose_target(
        self, speaker: Speaker, recordings: Sequence[CheckedRecording]
    ) -> tuple[TrackTarget, list[Problem]]:
        """The channels and the rate of the recording that most are like."""
        typical = recordings[usual(recordings, [(r.channels, r.info.fps) for r in recordings])]
        target = cast(type[TrackTarget], FILES[speaker.kind].target)
        return target(typical.channels, typical.info.fps, speaker.kind), []

    def usable(
        self, recordings: Sequence[CheckedRecording], target: TrackTarget
    ) -> tuple[list[CheckedRecording], list[Problem]]:
        """The recordings to keep, and what is odd about any."""
        return with_all_channels(recordings, target)

    def sensor_of(self, channel: str) -> str:
        """Channels of one sensor drop out together, and are reported as one."""
        return channel

    def read(self, checked: CheckedRecording, target: TrackTarget) -> Arrays:
        return fill_gaps(self.tracks(checked.recording), target)


PREPARATION = PerKind[type[Preparation[Any]]](kinds)


def preparation_of(speaker: Speaker) -> Preparation[Any]:
    return PREPARATION[speaker.kind]()
