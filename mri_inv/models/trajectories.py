"""Coil tracks with their deltas (Wu et al. 2014, section 4.2.2), and smooth tracks from those."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.sparse

from mri_inv.core.example import Example, Features, stack_targets
from mri_inv.core.lazy import mapped
from mri_inv.models.estimator import Estimator, Predict, learn
from mri_inv.models.training import Job, State

Windows = tuple[tuple[float, float, float], ...]


@dataclass(frozen=True)
class Trajectories[Inner: Estimator]:
    """Has `mapping` predict positions, deltas and delta-deltas, and makes one track of them."""

    mapping: Inner
    smooth: bool = True
    """Use maximum-likelihood parameter generation. Without it, the deltas are only learnt."""
    deltas: Windows = ((0.0, 1.0, 0.0), (-0.5, 0.0, 0.5), (1.0, -2.0, 1.0))
    """Position, delta and delta-delta as weights on the frames before, at and after."""
    smoothing_seconds: float = 2.5
    """A frame's pull on the track fades within tenths of a second, and is long gone by now."""
    lag_seconds: float = 0.016
    """What a stream can wait for smoothing, and still show a frame within 100 ms of its sound."""
    memory_seconds: float = 1.0
    """How far back a stream's smoothing looks."""

    @property
    def reach(self) -> tuple[float, float] | None:
        reach, more = self.mapping.reach, self.smoothing_seconds * self.smooth
        return reach and (reach[0] + more, reach[1] + more)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        return self.adapt({}, train, valid, job)

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        train, valid = (mapped(partial(with_deltas, self.deltas), part) for part in (train, valid))
        state = learn(self.mapping, start or None, train, valid, job)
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
                return most_likely_track(means, variances, self.deltas)
            return means[:, : len(variances) // len(self.deltas)]

        return track

    def before_smoothing(self) -> Estimator:
        return self.mapping if self.smooth else self

    def stream_smoother(self, state: State, fps: float) -> FixedLagSmoother | None:
        if not self.smooth:
            return None
        before, lag = math.ceil(self.memory_seconds * fps), int(self.lag_seconds * fps)
        return FixedLagSmoother(state["error_variances"], self.deltas, before, lag)


def most_likely_track(means: np.ndarray, variances: np.ndarray, windows: Windows) -> np.ndarray:
    """The `(T, C)` track whose positions and deltas best match `(T, 3C)` Gaussian means.

    Solves (W' P W) c = W' P m for each channel, where W applies `windows` and P holds the
    precisions. The matrix has five diagonals, so time and memory are linear in `T`.
    """
    count = len(means)
    means = means.reshape(count, len(windows), -1)
    if count < 3:
        return means[:, 0]
    precisions = 1 / variances.reshape(len(windows), -1).astype(np.float64)
    bands = np.zeros((len(windows), 3, count))
    right = np.zeros((count, means.shape[2]))
    for index, window in enumerate(windows):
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


class FixedLagSmoother:
    """`most_likely_track` for a stream, as one filter.

    Each frame comes `lag` frames late, as it lies on the most likely track since `before` frames.
    """

    def __init__(self, variances: np.ndarray, windows: Windows, before: int, lag: int) -> None:
        self.lag, self._before, self._variances, self._windows = lag, before, variances, windows
        self._weights = _frame_weights(variances, windows, before, lag)
        self._means = np.zeros((0, len(variances)))

    def push(self, means: np.ndarray) -> np.ndarray:
        """The `(T, C)` frames that one or more further rows of `(3C,)` means complete."""
        if not len(self._means):
            # Until the stream began, the coils stood still where they are first heard.
            self._means = np.zeros((self._before, means.shape[1]))
            self._means[:, : self._weights.shape[2]] = means[0, : self._weights.shape[2]]
        rows = np.concatenate([self._means, means])
        size = len(self._weights)
        self._means = rows[1 - size :]
        rows = rows.reshape(len(rows), len(self._windows), -1)
        track = np.zeros((max(len(rows) - size + 1, 0), rows.shape[2]), np.float32)
        for index in range(len(track)):
            track[index] = np.einsum("twc,twc->c", rows[index : index + size], self._weights)
        return track

    def finish(self) -> np.ndarray:
        """The frames that were still waiting when the means ended."""
        if not len(self._means):
            return np.zeros((0, self._weights.shape[2]), np.float32)
        means, self._means = self._means, self._means[:0]
        return most_likely_track(means, self._variances, self._windows)[self._before :]


def _frame_weights(variances: np.ndarray, windows: Windows, before: int, after: int) -> np.ndarray:
    """`(T, 3, C)`: how much each mean around a frame counts towards it in `most_likely_track`.

    That is the frame's row of (W' P W)^-1 W' P. The inverse is symmetric, so its row is the track
    that a lone position at the frame gives.
    """
    variances = variances.reshape(len(windows), -1)
    impulse = np.zeros((before + 1 + after, *variances.shape))
    impulse[before, 0] = variances[0]
    row = most_likely_track(impulse, variances, windows).astype(np.float64)
    weights = np.stack([scipy.ndimage.correlate1d(row, each, axis=0) for each in windows], 1)
    weights[[0, -1], 1:] = 0
    return weights / variances


def with_deltas(windows: Windows, example: Example) -> Example:
    columns = [
        scipy.ndimage.correlate1d(example.targets, window, axis=0, mode="nearest")
        for window in windows
    ]
    mask = scipy.ndimage.binary_erosion(example.mask)
    return replace(example, targets=np.hstack(columns), mask=mask)
