"""An EMA run keeps a sample of its speaker's postures, and plays predictions on an avatar."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch

from mri_inv.core.target import CoilTarget
from mri_inv.core.time import frame_times, seconds_to_frames
from mri_inv.features.phones import CONSONANTS, VOWELS
from mri_inv.models.estimator import Estimator, Model
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.sharp_fit import Articulators
from mri_inv.models.training import State, add_prefix, select_prefix
from mri_inv.run.kind import FITTING, Fitting, ModelHead
from mri_inv.run.prediction import Prediction
from mri_inv.run.profile import Painter, SpeakerProfile, View

if TYPE_CHECKING:
    from mri_inv.preprocessing.dataset import Dataset
    from mri_inv.viz.avatar.rig import Rig

_AVATAR_FPS = Fraction(30)
_RECITED_ROWS = 5
_FIRM = 0.55
_WIDTHS_AT_ONCE = 10_000
_REGION_CHANNELS: tuple[dict[str, float], ...] = (
    {"UL_y": 1, "LL_y": 1, "JAW_y": 0.5},
    {"T1_x": 1, "T1_y": 1, "T2_y": 0.3},
    {"T2_x": 0.5, "T2_y": 1, "T3_x": 0.5, "T3_y": 1},
    {},
    {"V_x": 1, "V_y": 1},
)
"""How far each channel takes part in a constriction at each of the five regions."""


class CoilProfile(SpeakerProfile):
    video_seconds = 5
    shared = ("the mean place and the range of each of their coils",)

    @staticmethod
    def measure(dataset: Dataset, sample: np.ndarray) -> State:
        return {"positions": sample}

    def shareable(self) -> State:
        return super().shareable() | add_prefix(self.rig.to_arrays(), "rig")

    @cached_property
    def rig(self) -> Rig:
        """The speaker's avatar."""
        from mri_inv.viz.avatar.rig import CONTACT_SHARES, Rig, fit_rig

        if fitted := select_prefix(self.arrays, "rig"):
            return Rig.from_arrays(self.target.channels, fitted)
        contacts = list(self.arrays.get("contacts", CONTACT_SHARES))
        return fit_rig(self.arrays["positions"], self.target.channels, contacts)

    def widths(self, frames: np.ndarray) -> np.ndarray:
        blocks = torch.tensor(frames.astype(np.float32)).split(_WIDTHS_AT_ONCE)
        return torch.cat([self.rig.widths(each) for each in blocks]).numpy()

    def articulators(self, sample: np.ndarray) -> Articulators:
        masks = [[each.get(name, 0) for name in self.target.channels] for each in _REGION_CHANNELS]
        return super().articulators(sample)._replace(masks=np.array(masks))

    def painter(self) -> Painter:
        from mri_inv.viz.avatar.anatomy import REGION_PLACES
        from mri_inv.viz.avatar.render import cutaway, cutaway_points

        return Painter(cutaway(self.rig), cutaway_points(REGION_PLACES))

    def video(
        self, prediction: Prediction, *, slow: float, contours: bool, view: View
    ) -> tuple[Iterator[np.ndarray], Fraction]:
        from mri_inv.viz.avatar.render import avatar_pictures

        fps = min(_AVATAR_FPS * Fraction(max(slow, 1)), self.target.fps)
        shown = frame_times(max(seconds_to_frames(prediction.sound.seconds, fps), 1), fps)

        def pictures(frames: np.ndarray, title: str) -> Iterator[np.ndarray]:
            tracks = np.column_stack([np.interp(shown, prediction.played, x) for x in frames.T])
            caption = "  |  ".join(filter(None, [title, self.remark]))
            return avatar_pictures(self.rig, tracks, view=view, caption=caption)

        if not prediction.guided:
            return pictures(prediction.sharp, "predicted"), fps
        pair = pictures(prediction.unguided, "as heard"), pictures(prediction.sharp, "guided")
        return map(np.vstack if view == "both" else np.hstack, zip(*pair, strict=True)), fps


@FITTING.register("ema")
class CoilFitting(Fitting):
    profile = CoilProfile

    def model(self, name: str, estimator: Estimator) -> Model:
        return super().model(name, GmmMapping(components=(32,)) if name == "gmm" else estimator)

    def model_head(self) -> ModelHead:
        """The avatar is fitted to a recital of every consonant before a few vowels."""
        from mri_inv.phantom import model_head
        from mri_inv.phantom.following import recite

        pairs = [(first, second) for first in CONSONANTS for second in VOWELS[::4]]
        posture = recite([phone for pair in pairs for phone in pair], _RECITED_ROWS)
        lips, tip, body = (
            np.mean(model_head.pressed(each).numpy() > _FIRM)
            for each in (posture.lips, posture.tip, posture.body)
        )
        arrays = {
            "positions": model_head.coil_tracks(posture).numpy(),
            "contacts": np.array([lips, tip, 0, body]),
        }
        target = CoilTarget(model_head.CHANNELS, Fraction(100))
        return ModelHead(target, arrays, model_head.coil_tracks)
