"""EMA is repaired coil by coil: units, axes, swapped or stuck coils, and dropouts."""

from collections.abc import Sequence

from mri_inv.core.recording import Problem, Recording, Speaker, Tracks
from mri_inv.core.target import TrackTarget
from mri_inv.preprocessing import coils
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.coil_faults import checked_tracks
from mri_inv.preprocessing.kind import PREPARATION, TrackPreparation


@PREPARATION.register("ema")
class CoilPreparation(TrackPreparation):
    def tracks(self, recording: Recording) -> Tracks:
        return checked_tracks(recording)

    def choose_target(
        self, speaker: Speaker, recordings: Sequence[CheckedRecording]
    ) -> tuple[TrackTarget, list[Problem]]:
        return coils.coil_target(recordings)

    def usable(
        self, recordings: Sequence[CheckedRecording], target: TrackTarget
    ) -> tuple[list[CheckedRecording], list[Problem]]:
        return coils.complete(recordings, target)

    def sensor_of(self, channel: str) -> str:
        return channel[:-2]
