"""GMM-based mapping, the baseline of both papers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mri_inv.core.blocks import blocks, squared_error
from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.example import Example, Features, stack_features, stack_frames
from mri_inv.models.estimator import FrameWise, Predict
from mri_inv.models.mixture import NEGLIGIBLE, ConditionalMean, Mixture, fit_mixture
from mri_inv.models.scaling import Scaling, Whitening
from mri_inv.models.training import Job, State, select_prefix, to_state

_FRAMES_PER_COMPONENT = 200
_FEW_FRAMES = 3000
_MOST_VALUES = 2**27
"""Beyond so many, the frames' components are those of a sample."""


@dataclass(frozen=True)
class GmmMapping(FrameWise):
    """PCA-whiten both sides, fit a joint mixture, and map by minimum mean squared error.

    The defaults are those of Li et al. 2015, section 4.2.
    """

    components: tuple[int, ...] = (32, 64, 128)
    """The size with the lowest validation error is kept."""
    fewer_components: tuple[int, ...] = (1, 2, 4, 8, 16)
    """Offered as well when there are too few frames for all of `components`, which are dropped."""
    dimensions: int = 64
    diagonal: bool = False
    prior_frames: float = 400.0
    """Each covariance is drawn towards the overall one as by this many frames."""
    variance_floor: float = 0.1
    """Added to each whitened variance. Beyond 3,000 frames it falls in proportion."""
    steps: int = 40
    tolerance: float = 0.01
    negligible: float = NEGLIGIBLE
    """A component that is less responsible for a frame than this has no say in its prediction."""

    def __post_init__(self) -> None:
        require_positive(self, "dimensions", "variance_floor", "steps")
        require_positive(self, "prior_frames", "tolerance", or_zero=True)
        if not 0 <= self.negligible <= 0.01:
            raise SettingsError(f"negligible is {self.negligible}; choose from 0 to 0.01")
        if not self.components or min(self.components + self.fewer_components) < 1:
            raise SettingsError("components must hold at least one size, each 1 or more")

    def sizes(self, frames: int) -> list[int]:
        """The numbers of components to try on this many training frames."""
        supported = frames // _FRAMES_PER_COMPONENT
        if supported >= max(self.components) or not self.fewer_components:
            return [min(size, frames) for size in self.components]
        offered = {*self.fewer_components, *self.components}
        return sorted(size for size in offered if size <= supported) or [1]

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        x, y = stack_features(train), stack_frames(train)
        scaling = Scaling.z_score(x)
        x = scaling.apply(x)
        sample = y[:: y.size // _MOST_VALUES + 1].astype(np.float32)
        inputs, outputs = (Whitening.pca(each, self.dimensions) for each in (x, sample))
        codes = np.concatenate([outputs.apply(y[rows]) for rows in blocks(*y.shape)])
        joint = torch.from_numpy(np.hstack([inputs.apply(x), codes])).to(job.device)
        del x, y, sample
        shared = scaling.state("input") | inputs.state("input_pca") | outputs.state("output_pca")
        valid_x, valid_y = stack_features(valid), stack_frames(valid)

        def fitted(size: int) -> State:
            mixture = fit_mixture(
                joint,
                size,
                job,
                floor=self.variance_floor * min(_FEW_FRAMES / len(joint), 1),
                prior=self.prior_frames,
                diagonal=self.diagonal,
                steps=self.steps,
                tolerance=self.tolerance,
                source=self.dimensions,
            )
            return shared | to_state(mixture._asdict(), "mixture")

        def error(state: State) -> float:
            return squared_error(_Mapper(state, self.negligible, job.device).map, valid_x, valid_y)

        best = min(map(fitted, self.sizes(len(joint))), key=error)
        job.choices["components"] = len(best["mixture.weights"])
        return best

    def predictor(self, state: State, device: str) -> Predict:
        return _Mapper(state, self.negligible, device)


class _Mapper:
    def __init__(self, state: State, negligible: float, device: str) -> None:
        self._device = device
        self._scaling = Scaling.from_state(state, "input")
        self._inputs = Whitening.from_state(state, "input_pca")
        self._outputs = Whitening.from_state(state, "output_pca")
        arrays = select_prefix(state, "mixture")
        mixture = Mixture(**{name: torch.tensor(arrays[name], device=device) for name in arrays})
        self._mapping = ConditionalMean(mixture, len(self._inputs.axes), negligible)

    def map(self, x: np.ndarray) -> np.ndarray:
        whitened = torch.from_numpy(self._inputs.apply(self._scaling.apply(x)))
        return self._outputs.undo(self._mapping(whitened.to(self._device)).numpy(force=True))

    def __call__(self, features: Features, times: np.ndarray) -> np.ndarray:
        return self.map(features.values)
