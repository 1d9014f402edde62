"""What a run keeps of its speaker, and how it measures and draws predictions with that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.example import Trial
from mri_inv.core.target import Target
from mri_inv.models.training import State

if TYPE_CHECKING:
    from mri_inv.evaluation.tract import TractScores
    from mri_inv.preprocessing.dataset import Dataset
    from mri_inv.preprocessing.images import ReferenceHead
    from mri_inv.run.manifest import Manifest
    from mri_inv.run.prediction import Prediction

View = Literal["both", "cutaway", "face"]


@dataclass(frozen=True)
class SpeakerProfile:
    """By default, that of named channels, which are exported as they are and have no video."""

    target: Target
    simulated: bool
    arrays: State
    """The `mean` frame, the `voice`, the recordings' `fingerprints`, and what `measure` adds."""

    video_seconds: ClassVar[float] = 0
    """How much of the test data a report plays."""

    @staticmethod
    def measure(dataset: Dataset, sample: np.ndarray) -> State:
        """The arrays that the methods below need, from a `(T, D)` sample of training frames."""
        return {}

    def reference_head(self, manifest: Manifest) -> ReferenceHead | None:
        """What new recordings of the speaker are aligned and matched to."""
        return None

    def score_tract(self, trials: Sequence[Trial]) -> TractScores | None:
        return None

    def trace_names(self) -> tuple[Sequence[str], str]:
        """The names of the columns that `traces` gives, and their unit."""
        return self.target.channels, self.target.unit

    def traces(self, frames: np.ndarray) -> np.ndarray:
        """What a CSV or `.mat` holds of `(T, D)` frames."""
        return frames

    def video(
        self, prediction: Prediction, *, slow: float, contours: bool, view: View
    ) -> tuple[Iterator[np.ndarray], Fraction]:
        """The pictures of a video, and their rate."""
        raise RunError(f"a run of {self.target.kind} has no video; save as .npz, .csv or .mat")

    def write_sendable(self, prediction: Prediction, private: Path, path: Path) -> None:
        """The video at `private` without anything that was recorded of the person."""
        from mri_inv.viz.encode import copy_without_sound

        copy_without_sound(private, path)
