"""What a run keeps of its speaker, and how it measures and draws predictions with that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.example import Trial
from mri_inv.core.target import Target
from mri_inv.evaluation.regions import REGIONS
from mri_inv.models.sharp_fit import Articulators
from mri_inv.models.training import State

if TYPE_CHECKING:
    from mri_inv.evaluation.tract import TractScores
    from mri_inv.preprocessing.dataset import Dataset
    from mri_inv.preprocessing.images import ReferenceHead
    from mri_inv.run.manifest import Manifest
    from mri_inv.run.prediction import Prediction

View = Literal["both", "cutaway", "face"]
Look = Literal["sharp", "mean"]


class Painter(NamedTuple):
    """Draws single frames, and says where in the picture each of `REGIONS` lies, as x, y."""

    paint: Callable[[np.ndarray], np.ndarray]
    places: np.ndarray


@dataclass(frozen=True)
class SpeakerProfile:
    """By default, that of named channels, which are exported as they are and have no video."""

    target: Target
    simulated: bool
    arrays: State
    """The `mean` frame, the `voice`, the recordings' `fingerprints`, and what `measure` adds."""
    builtin: bool = False
    """Whether the head is a model, and no speaker's."""

    video_seconds: ClassVar[float] = 0
    """How much of the test data a report plays."""
    shared: ClassVar[tuple[str, ...]] = ("the speaker's mean frame",)
    """What `shareable` holds of their body, in words."""

    @staticmethod
    def measure(dataset: Dataset, sample: np.ndarray) -> State:
        """The arrays that the methods below need, from a `(T, D)` sample of training frames."""
        return {}

    def shareable(self) -> State:
        """The arrays that predicting and drawing need. None is a recorded frame."""
        return self._arrays_of("mean", "voice", "sound")

    def _arrays_of(self, *groups: str) -> State:
        return {name: each for name, each in self.arrays.items() if name.split(".")[0] in groups}

    @property
    def remark(self) -> str:
        """What every picture has to say of itself."""
        if self.builtin:
            return "model head, English sounds"
        return "simulated speaker" if self.simulated else ""

    @property
    def width_unit(self) -> str:
        return "mm"

    def widths(self, frames: np.ndarray) -> np.ndarray:
        """`(T, 5)` widths of the airway at `REGIONS` in `(T, D)` frames; NaN where not known."""
        return np.full((len(frames), len(REGIONS)), np.nan)

    def widths_from(self, traces: np.ndarray) -> np.ndarray:
        """The `widths` of frames whose `traces` are known."""
        return self.widths(traces)

    def articulators(self, sample: np.ndarray) -> Articulators:
        """What sharp frames need, from a `(T, D)` sample of training frames."""
        return Articulators.of_channels(sample)

    def contours(self, frame: np.ndarray) -> list[np.ndarray]:
        """The edges of the airway in a `(D,)` frame, as `(N, 2)` x, y in the whole picture."""
        raise RunError(f"a run of {self.target.kind} has no contours; take its traces")

    def painter(self) -> Painter:
        raise RunError(f"a run of {self.target.kind} has no picture; use `predict`")

    def reference_head(self, manifest: Manifest) -> ReferenceHead | None:
        """What new recordings of the speaker are aligned and matched to."""
        return None

    def score_tract(self, trials: Sequence[Trial]) -> TractScores | None:
        return None

    @property
    def traced(self) -> Sequence[str]:
        """What `traces` can measure in this speaker."""
        return self.trace_names()[0]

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
