"""Examples laid end to end, with inputs and targets as compact codes on one 20 ms grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from mri_inv.core.example import Example
from mri_inv.features.mel import FRAME_RATE
from mri_inv.models.scaling import Whitening

RESIDUAL_SECONDS = 0.11
"""Errors change as slowly as articulators do: after this long, 1/e of one is left."""

_PCA_ROWS = 4000
_BLOCK = 4096


@dataclass(frozen=True)
class Tape:
    """`(N, F)` inputs, `(N, K)` targets, and an `(N,)` mask of the rows that count.

    The first `plain` rows are the audio as recorded, and the rest are its altered copies.
    """

    x: torch.Tensor
    y: torch.Tensor
    mask: torch.Tensor
    plain: int

    @property
    def seconds(self) -> float:
        """How much recorded audio counts."""
        return int(self.mask[: self.plain].sum()) / FRAME_RATE

    def error(self, predicted: torch.Tensor) -> float:
        return float((predicted - self.y)[self.mask].square().mean())


def lay_out(examples: Sequence[Example], inputs: Whitening, code: Whitening, device: str) -> Tape:
    """Stretches of one recording follow each other, so that neighbours keep their context."""
    examples = sorted(examples, key=lambda each: (each.recording, each.times[0]))
    targets = [_on_grid(each, code) for each in examples]
    takes = [
        (project(inputs, (each.features, *each.variants)[variant].values), *target)
        for variant in range(1 + max(len(each.variants) for each in examples))
        for each, target in zip(examples, targets, strict=True)
        if variant <= len(each.variants)
    ]
    x, y, mask = (
        torch.from_numpy(np.concatenate(part)).to(device) for part in zip(*takes, strict=True)
    )
    return Tape(x, y, mask, sum(len(each.features.times) for each in examples))


def sample_rows(arrays: Sequence[np.ndarray], count: int = _PCA_ROWS) -> np.ndarray:
    """At most `count` evenly spaced rows of `arrays`, in float32."""
    step = -(-sum(map(len, arrays)) // count)
    rows = np.concatenate([array[::step] for array in arrays], dtype=np.float32)
    return rows.reshape(len(rows), -1)


def principal_code(rows: np.ndarray, dimensions: int, whitening: float) -> Whitening:
    """Leading components with unit variance on average.

    They keep their relative sizes with a `whitening` of 0, and are all alike with 1.
    """
    pca = Whitening.pca(rows, dimensions)
    scale = pca.deviation**whitening
    return replace(pca, deviation=scale * np.sqrt(np.square(pca.deviation / scale).mean()))


def project(code: Whitening, values: np.ndarray) -> np.ndarray:
    """`code.apply`, without a float32 copy of all of `values`."""
    blocks = (
        each.astype(np.float32) for each in np.split(values, range(_BLOCK, len(values), _BLOCK))
    )
    return np.concatenate([code.apply(each.reshape(len(each), -1)) for each in blocks])


def interpolate(values: np.ndarray, times: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The rows of `values` at other times, held beyond the first and the last."""
    return np.column_stack([np.interp(at, times, column) for column in values.T]).astype(np.float32)


def _on_grid(example: Example, code: Whitening) -> tuple[np.ndarray, np.ndarray]:
    """Codes at the features' times, and which of them rest on unmasked frames alone."""
    grid, times = example.features.times, example.times
    codes = project(code, example.targets) * example.mask[:, None]
    columns = np.column_stack([codes, example.mask])
    # Averaging across each row's 20 ms keeps the noise of faster frames from aliasing.
    near = [interpolate(columns, times, grid + step / FRAME_RATE) for step in (-1 / 3, 0, 1 / 3)]
    mean = np.mean(near, 0)
    return mean[:, :-1], mean[:, -1] > 0.999
