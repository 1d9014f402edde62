"""The two simplest baselines: the training mean, and ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mri_inv.core.blocks import squared_error
from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Example, mean_target, stack_features, stack_frames
from mri_inv.core.ridge import ridge_path
from mri_inv.models.estimator import FrameWise, Predict
from mri_inv.models.scaling import Scaling
from mri_inv.models.training import Job, State


@dataclass(frozen=True)
class Mean(FrameWise):
    """The mean of the training targets, whatever the sound."""

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        return {"mean": mean_target(train)}

    def predictor(self, state: State, device: str) -> Predict:
        return lambda features, times: np.tile(state["mean"], (len(times), 1))


@dataclass(frozen=True)
class Linear(FrameWise):
    """Ridge regression on z-scored features (the GLM of Wu et al. 2014, Eq. 1)."""

    penalties: tuple[float, ...] = (1, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4)
    """The one with the lowest validation error is used."""

    def __post_init__(self) -> None:
        if not self.penalties or min(self.penalties) < 0:
            raise SettingsError("penalties must hold at least one number, and none below zero")

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        x = stack_features(train)
        scaling = Scaling.z_score(x)
        path = ridge_path(scaling.apply(x), stack_frames(train))
        valid_x, valid_y = scaling.apply(stack_features(valid)), stack_frames(valid)

        def error(penalty: float) -> float:
            weight, bias = path.solve(penalty)
            return squared_error(lambda rows: rows @ weight + bias, valid_x, valid_y)

        job.choices["penalty"] = penalty = min(self.penalties, key=error)
        weight, bias = path.solve(penalty)
        return {"weight": weight, "bias": bias} | scaling.state("input")

    def predictor(self, state: State, device: str) -> Predict:
        scaling = Scaling.from_state(state, "input")
        return lambda features, _: scaling.apply(features.values) @ state["weight"] + state["bias"]
