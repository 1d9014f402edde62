"""A second opinion from the listener and spectra, which hold up better in odd acoustics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from mri_inv.core.example import Example, Features
from mri_inv.core.lazy import mapped
from mri_inv.features.listener import LAYERS
from mri_inv.models.estimator import Predict, learn, wider_reach
from mri_inv.models.predictor import ModulePredict
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.training import Job, State, add_prefix, select_prefix

_SPECTRA_SHARES = (0.25, 0.35)
_DISAGREEMENT = 0.3
"""The usual mean square difference between the two, over the error of either."""


@dataclass(frozen=True)
class StatesAndSpectra:
    """A weighted mean of an ensemble on the encoders' layers and one on the layers after them."""

    states: Ensemble
    spectra: Ensemble
    spectra_layers: int = LAYERS
    """How many of the last layers are not the encoders'."""

    @property
    def reach(self) -> tuple[float, float]:
        return wider_reach(self.states.reach, self.spectra.reach)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        return self.adapt({}, train, valid, job)

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        state: State = {}
        split = -self.spectra_layers
        halves = [
            ("states", self.states, slice(split)),
            ("spectra", self.spectra, slice(split, None)),
        ]
        for name, ensemble, layers in halves:
            own = replace(job, curves={}, choices={})
            learnt, held = (mapped(partial(_with_layers, layers), part) for part in (train, valid))
            fitted = learn(ensemble, select_prefix(start, name) or None, learnt, held, own)
            state |= add_prefix(fitted, name)
            job.curves.update({f"{name}: {key}": each for key, each in own.curves.items()})
            job.choices.update({f"{name}: {key}": each for key, each in own.choices.items()})
        # The least-squares share, kept within bounds because validation data may be short.
        worse = state["spectra.error"] / (state["states.error"] + 1e-12) - 1
        share = np.clip(0.5 - worse / (2 * _DISAGREEMENT), *_SPECTRA_SHARES)
        job.choices["spectra share"] = round(float(share[0]), 2)
        return state | {"share": share}

    def module(self, state: State) -> nn.Module:
        states = self.states.module(select_prefix(state, "states"))
        spectra = self.spectra.module(select_prefix(state, "spectra"))
        return _WeightedMean(states, spectra, float(state["share"][0]), -self.spectra_layers)

    def predictor(self, state: State, device: str) -> Predict:
        return ModulePredict(self.module(state), device)


class _WeightedMean(nn.Module):
    def __init__(self, states: nn.Module, spectra: nn.Module, share: float, split: int) -> None:
        super().__init__()
        self.states, self.spectra, self.share, self.split = states, spectra, share, split

    def forward(self, features: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        first = self.states(features[:, : self.split], rows)
        return torch.lerp(first, self.spectra(features[:, self.split :], rows), self.share)


def _with_layers(layers: slice, example: Example) -> Example:
    def chosen(features: Features) -> Features:
        return Features(features.values[:, layers], features.times)

    variants = mapped(chosen, example.variants)
    return replace(example, features=chosen(example.features), variants=variants)
