"""Coil tracks with their deltas (Wu et al. 2014, section 4.2.2), and smooth tracks from those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.sparse

from mri_inv.core.example import Example, Features, stack_targets
from mri_inv.models.estimator import Estimator, Predict
from mri_inv.models.training import Job, State

WINDOWS = ((0.0, 1.0, 0.0), (-0.5, 0.0, 0.5), (1.0, -2.0, 1.0))
"""Position, delta and delta-delta as weights on the frames before, at and after."""

_SMOOTHING_SECONDS = 2.5
"""A frame's pull on the track fades within tenths of a second, and is long gone by now."""

Inner = TypeVar("Inner", bound=Estimator)


@dataclass(frozen=True)
class Trajectories(Generic[Inner]):
    """Has `mapping` predict positions, deltas and delta-deltas, and makes one track of them."""

    mapping: Inner
    smooth: bool = True
    """Use maximum-likelihood parameter generation. Without it, the deltas are only learnt."""

    @property
    def reach(self) -> tuple[float, float] | None:
        reach, more = self.mapping.reach, _SMOOTHING_SECONDS * self.smooth
        return reach and (reach[0] + more, reach[1] + more)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        train, valid = ([with_deltas(each) for each in part] for part in (train, valid))
        state = self.mapping.fit(train, valid, job)
        predict = self.mapping.predictor(state, job.device)
        predicted = np.concatenate(
            [predict(each.features, each.times)[each.mask] for each in valid]
        )
        variances = np.square(predicted - stack_targets(valid)).mean(0)
        return state | {"error_variances": np.maximum(variances, 1e-10)}

    def predictor(self, state: State, device: str) -> Predict:
        predict, variances = self.mapping.predictor(state, device), state["error_variances"]

        def track(features: Features, times: np.ndarray) -> np.ndarray:
            means = predict(features, times)
            if self.smooth:
                return most_likely_track(means, variances)
            return means[:, : len(variances) // len(WINDOWS)]

        return track


def most_likely_track(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The `(T, C)` track whose positions and deltas best match `(T, 3C)` Gaussian means.

    Solves (W' P W) c = W' P m for each channel, where W applies `WINDOWS` and P holds the
    precisions. The matrix has five diagonals, so time and memory are linear in `T`.
    """
    count = len(means)
    means = means.reshape(count, len(WINDOWS), -1)
    if count < 3:
        return means[:, 0]
    precisions = 1 / variances.reshape(len(WINDOWS), -1).astype(np.float64)
    bands = np.zeros((len(WINDOWS), 3, count))
    right = np.zeros((count, means.shape[2]))
    for index, window in enumerate(WINDOWS):
        # Deltas say nothing at the two ends, where they would need a frame that is not there.
        edge = min(index, 1)
        rows = slice(edge, count - edge)
        apply = scipy.sparse.diags_array(window, offsets=(-1, 0, 1), shape=(count, count))
        apply = apply.tocsr()[rows]
        normal = apply.T @ apply
        for below in range(3):
            bands[index, below, : count - below] = normal.diagonal(-below)
        right += apply.T @ means[rows, index] * precisions[index]
    channels = [
        scipy.linalg.solveh_banded(np.tensordot(weights, bands, 1), column, lower=True)
        for weights, column in zip(precisions.T, right.T, strict=True)
    ]
    return np.stack(channels, axis=1, dtype=np.float32)


def with_deltas(example: Example) -> Example:
    columns = [
        scipy.ndimage.correlate1d(example.targets, window, axis=0, mode="nearest")
        for window in WINDOWS
    ]
    mask = scipy.ndimage.binary_erosion(example.mask)
    return replace(example, targets=np.hstack(columns), mask=mask)
