"""What an estimator has to provide, and how it pairs with a front end to make a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mri_inv.core.example import Example, Features
from mri_inv.features.front_end import FrontEnd
from mri_inv.models.training import Job, State


class Predict(Protocol):
    def __call__(self, features: Features, times: np.ndarray) -> np.ndarray:
        """The `(T, D)` float32 targets at `times`, in the target's own unit."""


class Estimator(Protocol):
    """A frozen dataclass of settings. All that it learns is in the state that `fit` returns."""

    @property
    def reach(self) -> tuple[float, float] | None:
        """Seconds of features before and after its time that a frame reads; None if unbounded."""

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        """Learn from `train`, making any choice (an epoch, a penalty, a size) on `valid`."""

    def predictor(self, state: State, device: str) -> Predict:
        """Make a fitted state ready to predict."""


class FrameWise:
    """Base of the estimators that map one row of features to one frame."""

    @property
    def reach(self) -> tuple[float, float] | None:
        return 0.0, 0.0


@dataclass(frozen=True)
class Model:
    """A front end and an estimator, under the name that runs and tables show."""

    name: str
    front_end: FrontEnd
    estimator: Estimator
