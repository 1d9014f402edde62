"""Reversible changes of coordinates that are learnt from training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mri_inv.core.blocks import blocks
from mri_inv.models.training import State, add_prefix, select_prefix

_SMALLEST_SHARE = 0.02


@dataclass(frozen=True)
class Scaling:
    """Each column less its mean, over its deviation."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def z_score(cls, x: np.ndarray) -> Scaling:
        """The deviations are floored, for columns that never vary."""
        mean = x.mean(0, dtype=np.float64).astype(np.float32)
        squares = sum(np.square(x[rows] - mean).sum(0) for rows in blocks(*x.shape))
        deviation = np.sqrt(squares / len(x))
        floor = max(_SMALLEST_SHARE * float(np.median(deviation)), 1e-4)
        return Scaling(mean, np.maximum(deviation, floor))

    @classmethod
    def from_state(cls, state: State, group: str) -> Self:
        return cls(**select_prefix(state, group))

    def state(self, group: str) -> State:
        return add_prefix(vars(self), group)

    def apply(self, x: np.ndarray) -> np.ndarray:
        scaled = x - self.mean
        scaled /= self.deviation
        return scaled

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.deviation + self.mean


@dataclass(frozen=True)
class Whitening(Scaling):
    """The same along the leading principal `axes`, which are rows."""

    axes: np.ndarray

    @classmethod
    def pca(cls, x: np.ndarray, dimensions: int) -> Whitening:
        from sklearn.decomposition import PCA

        pca = PCA(min(dimensions, *x.shape), svd_solver="randomized", random_state=0).fit(x)
        deviation = np.sqrt(pca.explained_variance_).astype(np.float32)
        floor = max(1e-3 * float(deviation[0]), 1e-4)
        return Whitening(pca.mean_, np.maximum(deviation, floor), pca.components_)

    def apply(self, x: np.ndarray) -> np.ndarray:
        return (x @ self.axes.T - self.mean @ self.axes.T) / self.deviation

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return (scaled * self.deviation) @ self.axes + self.mean
