"""Examples laid end to end, with inputs and targets as compact codes on the features' grid."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from scipy.ndimage import minimum_filter1d

from mri_inv.core.blocks import blocks, sample_size
from mri_inv.core.example import Example
from mri_inv.features.listener import pause_probability
from mri_inv.models.scaling import Whitening

RESIDUAL_SECONDS = 0.11
"""Errors change as slowly as articulators do: after this long, 1/e of one is left."""

_PCA_ROWS = 4000
_NEAR_SPEECH_ROWS = 11


@dataclass(frozen=True)
class Rows:
    """`(N, F)` inputs, `(N, K)` targets, and the `(N,)` weight of each row, which is 0 if masked.

    The first `plain` rows are the audio as recorded, and the rest are its altered copies.
    """

    x: torch.Tensor
    y: torch.Tensor
    weight: torch.Tensor
    plain: int
    rate: int
    """Rows in a second."""

    @cached_property
    def mask(self) -> torch.Tensor:
        return self.weight > 0

    @property
    def seconds(self) -> float:
        """How much recorded audio counts."""
        return int(self.mask[: self.plain].sum()) / self.rate

    def errors(self, predicted: torch.Tensor) -> torch.Tensor:
        """Of the unmasked rows, scaled so that their mean square is the weighted one."""
        weight = self.weight[self.mask]
        return (predicted - self.y)[self.mask] * (weight / weight.mean()).sqrt()[:, None]

    def error(self, predicted: torch.Tensor) -> float:
        return float(self.errors(predicted).square().mean())

    def explained(self, predicted: torch.Tensor) -> float:
        """The share of the targets' variance, with all unmasked rows alike."""
        error, spread = (each[self.mask].square().mean() for each in (predicted - self.y, self.y))
        return float(1 - error / (spread + 1e-12))


def lay_out(
    examples: Sequence[Example],
    inputs: Whitening,
    code: Whitening,
    rate: int,
    device: str,
    pause_weight: float = 1.0,
) -> Rows:
    """Stretches of one recording follow each other, so that neighbours keep their context."""
    stretches = {}
    for number, each in enumerate(examples):
        codes, mask = _on_grid(each, code, rate)
        target = codes, mask * _speech_weights(each, pause_weight)
        for variant, features in enumerate(chain([each.features], each.variants)):
            place = variant, each.speaker, each.recording, each.times[0], number
            stretches[place] = (project(inputs, features.values), *target)
    ordered = (stretches[place] for place in sorted(stretches))
    x, y, weight = (
        torch.from_numpy(np.concatenate(part)).to(device) for part in zip(*ordered, strict=True)
    )
    plain = sum(len(rows[0]) for place, rows in stretches.items() if not place[0])
    return Rows(x, y, weight, plain, rate)


def sample_rows(arrays: Iterable[np.ndarray], total: int) -> np.ndarray:
    """A few thousand evenly spaced rows, in float32, of `arrays` that hold `total` in all."""
    first = next(arrays := iter(arrays))
    step = -(-total // sample_size(_PCA_ROWS, math.prod(first.shape[1:])))
    rows = np.concatenate([array[::step].astype(np.float32) for array in chain([first], arrays)])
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
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    parts = (flat[rows].astype(np.float32) for rows in blocks(*flat.shape) or [slice(0)])
    return np.concatenate([*map(code.apply, parts)])


def _speech_weights(example: Example, pause_weight: float) -> np.ndarray:
    """1 in speech and near it, where the articulators are on their way; less in pauses."""
    if pause_weight == 1:
        return np.ones(len(example.features.times), np.float32)
    pause = minimum_filter1d(pause_probability(example.features.values), _NEAR_SPEECH_ROWS)
    return 1 - (1 - pause_weight) * pause.clip(0, 1)


def _interpolate(values: np.ndarray, times: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The rows of `values` at other times, held beyond the first and the last."""
    return np.column_stack([np.interp(at, times, column) for column in values.T]).astype(np.float32)


def _on_grid(example: Example, code: Whitening, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes at the features' times, and which of them rest on unmasked frames alone."""
    grid, times = example.features.times, example.times
    codes = project(code, example.targets) * example.mask[:, None]
    columns = np.column_stack([codes, example.mask])
    # Averaging across each row's time keeps the noise of faster frames from aliasing.
    near = [_interpolate(columns, times, grid + step / rate) for step in (-1 / 3, 0, 1 / 3)]
    mean = np.mean(near, 0)
    return mean[:, :-1], mean[:, -1] > 0.999
