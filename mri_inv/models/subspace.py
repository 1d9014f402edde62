"""The leading subspace of the frames, in which the networks' top layers learn.

Gradient descent and contrastive divergence do not change when their outputs are rotated. So on
orthonormal axes they take the steps that they would on pixels, less the part that leaves the
subspace, which is nearly all noise.
"""

from dataclasses import dataclass

import numpy as np
import torch

from mri_inv.core.blocks import blocks, sample_size
from mri_inv.features.hardware import product_dtype
from mri_inv.models.scaling import Scaling

_SAMPLE_FRAMES = 5000
_MANY_FRAMES = 10_000
"""Fewer are soon learnt whole, and on a real speaker a little better so."""
_MANY_PIXELS = 2**14
"""Larger frames would take many minutes and gigabytes, however few they are."""
_POWER_STEPS = 2
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Coordinates:
    """Scaled values, along the orthonormal columns of `axes` if there are any."""

    scaling: Scaling
    axes: torch.Tensor | None = None

    def of(self, values: np.ndarray, device: str) -> tuple[torch.Tensor, float]:
        """In the dtype of the products, and the mean squared length that lies outside the axes."""
        width = values.shape[1] if self.axes is None else self.axes.shape[1]
        result = torch.empty(len(values), width, dtype=product_dtype(device), device=device)
        outside = 0.0
        for rows in blocks(*values.shape):
            result[rows] = inside = self.into(block := self._scaled(values[rows]))
            if self.axes is not None:
                outside += float(block.norm() ** 2 - inside.norm() ** 2)
        return result, outside / len(values)

    def into(self, rows: torch.Tensor) -> torch.Tensor:
        return rows if self.axes is None else rows @ self.axes.to(rows.device)

    def out_of(self, rows: torch.Tensor) -> torch.Tensor:
        return rows if self.axes is None else rows @ self.axes.to(rows.device).T

    def _scaled(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(self.scaling.apply(values))


def leading(values: np.ndarray, scaling: Scaling, count: int) -> Coordinates:
    """The `count` principal axes of a sample, where that saves time. It draws at random."""
    many = len(values) >= _MANY_FRAMES or values.shape[1] > _MANY_PIXELS
    if not many or not 0 < 2 * count <= values.shape[1]:
        return Coordinates(scaling)
    step = max(len(values) // max(sample_size(_SAMPLE_FRAMES, values.shape[1]), 2 * count), 1)
    sample = torch.from_numpy(scaling.apply(values[::step]))
    return Coordinates(scaling, torch.svd_lowrank(sample, min(count, len(sample)), _POWER_STEPS)[2])


def most_of(x: torch.Tensor) -> torch.Tensor | None:
    """The fewest axes that hold nearly all of centred `x`, unless those are most of its columns."""
    sample = x[:: len(x) // _SAMPLE_FRAMES + 1].double()
    variances, axes = torch.linalg.eigh(sample.T @ sample)
    left_out = int((variances.cumsum(0) < _NEGLIGIBLE * variances.sum()).sum())
    return axes[:, left_out:].float() if 3 * left_out > len(axes) else None


def rescaled(coordinates: Coordinates, scaling: Scaling) -> Coordinates:
    """The same frames' subspace, with axes that are orthonormal on another scale."""
    if coordinates.axes is None:
        return Coordinates(scaling)
    ratio = torch.from_numpy(coordinates.scaling.deviation / scaling.deviation)
    return Coordinates(scaling, torch.linalg.qr(coordinates.axes * ratio[:, None]).Q)
