"""A fitted ensemble as one torch module."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mri_inv.features.interpolation import at_rows
from mri_inv.models.scaling import Whitening
from mri_inv.models.training import State


class FittedEnsemble(nn.Module):
    """From `(N, ...)` rows of features and `(T,)` fractional row numbers to `(T, D)` frames."""

    shares: torch.Tensor

    def __init__(
        self,
        state: State,
        regressions: Sequence[nn.Module],
        networks: Sequence[nn.Module],
        smoothing: int,
    ) -> None:
        super().__init__()
        inputs, code = (Whitening.from_state(state, name) for name in ("inputs", "code"))
        scaled = inputs.axes / inputs.deviation[:, None]
        self.encode = _linear(scaled, -scaled @ inputs.mean)
        self.decode = _linear(code.axes.T * code.deviation, code.mean)
        self.regressions, self.networks = nn.ModuleList(regressions), nn.ModuleList(networks)
        self.register_buffer("shares", torch.tensor(state["shares"]))
        self.smoothing = smoothing

    def forward(self, features: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        x = self.encode(features.flatten(1).float())
        guesses = [regression(x) for regression in self.regressions]
        guesses.append(torch.cat([network(x[None]) for network in self.networks]).mean(0))
        codes = torch.stack(guesses, 2) @ self.shares
        for _ in range(self.smoothing):
            padded = torch.cat([codes[:1], codes, codes[-1:]])
            codes = (padded[:-2] + 2 * codes + padded[2:]) / 4
        return self.decode(at_rows(codes, rows))


def _linear(weight: np.ndarray, bias: np.ndarray) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    weights = {"weight": weight, "bias": bias}
    tensors = {name: torch.tensor(each, dtype=torch.float32) for name, each in weights.items()}
    layer.load_state_dict(tensors, assign=True)
    return layer
