"""An MRI run keeps its speaker's head and vocal tract, to draw and measure predictions in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.example import Trial
from mri_inv.core.target import Crop, ImageTarget
from mri_inv.evaluation.regions import REGIONS, read_regions
from mri_inv.evaluation.tract import (
    TractGrid,
    TractScores,
    place_tract,
    region_masks,
    score_tract,
    traces,
    zone_of,
)
from mri_inv.features.phones import RATE, SILENCE
from mri_inv.landmarks.head import MeanHead
from mri_inv.models.estimator import Estimator, Model
from mri_inv.models.sharp_fit import Articulators
from mri_inv.models.training import State, add_prefix, select_prefix
from mri_inv.run.catalogue import ANN, DNN, LI_FEATURES
from mri_inv.run.kind import FITTING, Fitting, ModelHead
from mri_inv.run.manifest import Manifest
from mri_inv.run.prediction import Prediction
from mri_inv.run.profile import Painter, SpeakerProfile, View

if TYPE_CHECKING:  # Predicting should not wait for the readers of recordings.
    from mri_inv.preprocessing.dataset import Dataset
    from mri_inv.preprocessing.images import ReferenceHead
    from mri_inv.viz.video import Compositor

# Eq. 17 is a sum, which over thousands of pixels would be far too steep for Wu et al.'s rates.
_FOR_PIXELS = {
    "ann": replace(ANN, tuning=replace(ANN.tuning, loss_scale=2.0)),
    "dnn": replace(DNN, tuning=replace(DNN.tuning, loss_scale=72.0)),
}
_POINTED_AT = np.array([[0.55], [0.45], [0.3], [0.1], [0.05]])
"""How far along a region's line, from the articulator, its name points."""


class ImageProfile(SpeakerProfile):
    target: ImageTarget

    video_seconds = 12
    shared = ("the speaker's mean head, whose profile people who know them may recognise",)

    @staticmethod
    def measure(dataset: Dataset, sample: np.ndarray) -> State:
        target = cast(ImageTarget, dataset.repaired.target)
        head, regions = cast("ReferenceHead", dataset.repaired.head), dataset.settings.regions
        reference = {"image": head.reference.image, "deviation": head.reference.deviation}
        arrays = {"head": head.mean} | add_prefix(reference, "reference")
        overrides = read_regions(regions, target.crop) if regions else None
        if tract := place_tract(sample.reshape(-1, *target.shape), target.pixel_mm, overrides):
            arrays |= add_prefix(tract.to_arrays(), "tract")
        return arrays

    def shareable(self) -> State:
        return super().shareable() | self._arrays_of("head", "tract")

    @property
    def head(self) -> np.ndarray:
        """The speaker's `(H, W)` mean head."""
        return self.arrays["head"]

    @cached_property
    def tract(self) -> TractGrid | None:
        arrays = select_prefix(self.arrays, "tract")
        return TractGrid.from_arrays(arrays) if arrays else None

    @property
    def width_unit(self) -> str:
        return self.tract.unit if self.tract else super().width_unit

    def widths(self, frames: np.ndarray) -> np.ndarray:
        return self.traces(frames) if self.tract else super().widths(frames)

    def widths_from(self, traces: np.ndarray) -> np.ndarray:
        return traces

    def articulators(self, sample: np.ndarray) -> Articulators:
        """A pixel may be as dark as its air usually is, so that noise leaves no black holes."""
        low, full, high = np.percentile(sample, [8, 90, 99], axis=0)
        if not self.tract:
            return super().articulators(sample)._replace(low=low, high=high)
        air, tissue = self.tract.air.ravel(), self.tract.tissue.ravel()
        edges = np.interp((full - low) / (tissue - air), [0.3, 0.6], [0, 1])
        masks = region_masks(self.tract).reshape(len(REGIONS), -1)
        return Articulators(masks, low, high, np.clip(tissue, low, full), edges, contact_seen=True)

    @property
    def places(self) -> np.ndarray:
        """`(5, 2)` x, y in the crop that the names of `REGIONS` point at."""
        lines = self._required_tract().lines
        start, end = lines[:, lines.shape[1] // 3].transpose(1, 0, 2)
        return start + _POINTED_AT * (end - start)

    def contours(self, frame: np.ndarray) -> list[np.ndarray]:
        lines = self._required_tract().contours(frame.reshape(self.target.shape))
        return [line + self.target.crop[:2] for line in lines]

    def painter(self) -> Painter:
        compositor = self.compositor()
        return Painter(compositor.bare, compositor.placed(self.places))

    def compositor(self, title: str = "Predicted", *, contours: bool = False) -> Compositor:
        from mri_inv.viz.video import Compositor

        outline = self._required_tract().contours if contours else None
        return Compositor(self.head, self.target.crop, self.remark, outline, title)

    def reference_head(self, manifest: Manifest) -> ReferenceHead:
        from mri_inv.preprocessing.images import ReferenceHead

        own = [info.picture_digest for info in manifest.takes if info.name == manifest.reference]
        images = select_prefix(self.arrays, "reference")
        reference = MeanHead("the run's reference", "".join(own), **images)
        return ReferenceHead(reference, self.head, manifest.white)

    def score_tract(self, trials: Sequence[Trial]) -> TractScores | None:
        return score_tract(trials, self.tract, self.target) if self.tract else None

    @property
    def traced(self) -> Sequence[str]:
        return REGIONS if self.tract else ()

    def trace_names(self) -> tuple[Sequence[str], str]:
        return REGIONS, self._required_tract().unit

    def traces(self, frames: np.ndarray) -> np.ndarray:
        return traces(self._required_tract(), frames.reshape(-1, *self.target.shape))

    def video(
        self, prediction: Prediction, *, slow: float, contours: bool, view: View
    ) -> tuple[Iterator[np.ndarray], Fraction]:
        return self._pictures(prediction, contours), self.target.fps

    def write_sendable(self, prediction: Prediction, private: Path, path: Path) -> None:
        """The prediction alone, with nothing of the real head around it."""
        crop = self.target.crop
        target = replace(self.target, crop=Crop(0, 0, crop.width, crop.height))
        cropped = ImageProfile(target, self.simulated, {"head": crop.of(self.head)})
        replace(prediction, profile=cropped, recorded=None, labels=()).write(path, silent=True)

    def _pictures(self, prediction: Prediction, contours: bool) -> Iterator[np.ndarray]:
        from mri_inv.viz.video import mri_pictures

        first, played, recorded = 0, prediction.played, prediction.recorded
        titles = ("Guided by the words", "As heard") if prediction.guided else ("Predicted",)
        main, *beside = (self.compositor(title, contours=contours) for title in titles)
        shape = (-1, *self.target.shape)
        for piece in prediction.each():
            rows = slice(first, first := first + len(piece.frames))
            pictures = mri_pictures(
                main,
                piece.shown.reshape(shape),
                times=played[rows],
                actual=recorded.frames[rows].reshape(shape) if recorded else None,
                mask=recorded.mask[rows] if recorded else None,
                labels=prediction.labels,
            )
            for picture, heard in zip(pictures, piece.unguided.reshape(shape), strict=True):
                yield np.hstack([beside[0].picture(heard), picture]) if beside else picture

    def _required_tract(self) -> TractGrid:
        if self.tract is None:
            raise RunError(
                "this run found no vocal tract in its crop, so it has no contours or traces; "
                "fit it again with --crop auto"
            )
        return self.tract


@FITTING.register("mri")
class ImageFitting(Fitting):
    """As Li et al. 2015 do: frame by frame, without trajectories."""

    profile = ImageProfile
    compared = ("gmm", "arch1", "arch2")

    def model(self, name: str, estimator: Estimator) -> Model:
        return Model(name, LI_FEATURES, _FOR_PIXELS.get(name, estimator))

    def model_head(self) -> ModelHead:
        from mri_inv.phantom import model_head
        from mri_inv.phantom.following import recite

        crop, pixel_mm, lines = model_head.CROP, model_head.FINE_PIXEL_MM, model_head.region_lines()
        tissue, radius = model_head.tissue_levels(), model_head.TONGUE_RADIUS
        zone = zone_of(lines, radius, tissue.shape)
        tract = TractGrid(np.zeros_like(tissue), tissue, zone, lines, radius, pixel_mm)
        head = model_head.head(recite([SILENCE], 1))
        arrays = {"head": head} | add_prefix(tract.to_arrays(), "tract")
        return ModelHead(ImageTarget(crop, Fraction(RATE), pixel_mm), arrays, model_head.pictures)
