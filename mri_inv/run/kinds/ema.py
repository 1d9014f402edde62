"""An EMA run keeps a sample of its speaker's postures, and plays predictions on an avatar."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mri_inv.core.time import frame_times, seconds_to_frames
from mri_inv.models.estimator import Estimator, Model
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.training import State
from mri_inv.run.kind import FITTING, Fitting
from mri_inv.run.prediction import Prediction
from mri_inv.run.profile import SpeakerProfile, View

if TYPE_CHECKING:
    from mri_inv.preprocessing.dataset import Dataset
    from mri_inv.viz.avatar.rig import Rig

_AVATAR_FPS = Fraction(30)


class CoilProfile(SpeakerProfile):
    video_seconds = 5

    @staticmethod
    def measure(dataset: Dataset, sample: np.ndarray) -> State:
        return {"positions": sample}

    @cached_property
    def rig(self) -> Rig:
        """The speaker's avatar."""
        from mri_inv.viz.avatar.rig import fit_rig

        return fit_rig(self.arrays["positions"], self.target.channels)

    def video(
        self, prediction: Prediction, *, slow: float, contours: bool, view: View
    ) -> tuple[Iterator[np.ndarray], Fraction]:
        from mri_inv.viz.avatar.render import avatar_pictures

        fps = min(_AVATAR_FPS * Fraction(max(slow, 1)), self.target.fps)
        shown = frame_times(max(seconds_to_frames(prediction.sound.seconds, fps), 1), fps)
        tracks = [np.interp(shown, prediction.played, each) for each in prediction.frames.T]
        frames = np.column_stack(tracks)
        return avatar_pictures(self.rig, frames, view=view, simulated=self.simulated), fps


@FITTING.register("ema")
class CoilFitting(Fitting):
    profile = CoilProfile

    def model(self, name: str, estimator: Estimator) -> Model:
        return super().model(name, GmmMapping(components=(32,)) if name == "gmm" else estimator)
