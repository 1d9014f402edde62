"""What an estimator has to provide, what it may, and how it makes a model with a front end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from torch import nn

from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Example, Features
from mri_inv.core.figure import ModelFigure
from mri_inv.core.target import Target
from mri_inv.features.front_end import FrontEnd, Pinnable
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
        """Learn from `train`, making any choice (an epoch, a penalty, a size) on `valid`.

        An example is read from disk each time that it is taken from either.
        """

    def predictor(self, state: State, device: str) -> Predict:
        """Make a fitted state ready to predict."""


@runtime_checkable
class Adaptable(Protocol):
    """An estimator that can go on from what it learnt in another run."""

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        """As `fit`, but starting from a state that `fit` or `adapt` returned."""


@runtime_checkable
class Illustrated(Protocol):
    """An estimator that adds figures to the report."""

    def figures(self, state: State, target: Target) -> Sequence[ModelFigure]: ...


@runtime_checkable
class TorchEstimator(Protocol):
    """An estimator whose prediction is one torch module."""

    def module(self, state: State) -> nn.Module:
        """From `(N, ...)` rows of features and `(T,)` fractional row numbers to `(T, D)` frames."""


class Smoother(Protocol):
    """Smooths frames as they come, `lag` frames late."""

    lag: int

    def push(self, rows: np.ndarray) -> np.ndarray:
        """The frames that these further rows complete."""

    def finish(self) -> np.ndarray:
        """The frames that were still waiting."""


@runtime_checkable
class Smoothed(Protocol):
    """An estimator whose last step smooths over seconds, and learns nothing from them."""

    def before_smoothing(self) -> Estimator: ...

    def stream_smoother(self, state: State, fps: float) -> Smoother | None:
        """What stands in for that step in a stream, if there is anything to smooth."""


def wider_reach(one: tuple[float, float], other: tuple[float, float]) -> tuple[float, float]:
    """That of two parts which read the same features."""
    return max(one[0], other[0]), max(one[1], other[1])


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

    @property
    def context(self) -> float:
        """The most seconds on one side of a frame that it learns from, as far as its parts say.

        What a front end with frozen weights of its own hears is left out: it learns none of it.
        """
        estimator = self.estimator
        learner = estimator.before_smoothing() if isinstance(estimator, Smoothed) else estimator
        heard = None if isinstance(self.front_end, Pinnable) else self.front_end.reach
        return max(learner.reach or [0]) + max(heard or [0])


def learn(
    estimator: Estimator,
    start: State | None,
    train: Sequence[Example],
    valid: Sequence[Example],
    job: Job,
) -> State:
    """Fit `estimator` afresh, or from `start`."""
    if start is None:
        return estimator.fit(train, valid, job)
    if not isinstance(estimator, Adaptable):
        raise SettingsError(f"{type(estimator).__name__} always learns afresh; give it no start")
    return estimator.adapt(start, train, valid, job)
