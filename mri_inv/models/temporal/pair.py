"""A second opinion from plain spectra, which hold up better than an encoder in odd acoustics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mri_inv.core.example import Example, Features
from mri_inv.models.estimator import Predict
from mri_inv.models.temporal.blend import Blend
from mri_inv.models.training import Job, State, under, within

_LAYERS: dict[str, slice | int] = {"states": slice(-1), "spectra": -1}
_SPECTRA_SHARES = (0.1, 0.3)
_DISAGREEMENT = 0.3
"""The usual mean square difference between the two, over the error of either."""


@dataclass(frozen=True)
class Pair:
    """A weighted mean of an estimator on the encoders' layers and one on the spectra after them."""

    states: Blend
    spectra: Blend

    @property
    def reach(self) -> tuple[float, float]:
        past, ahead = map(max, self.states.reach, self.spectra.reach)
        return past, ahead

    @property
    def refit(self) -> bool:
        return self.states.refit or self.spectra.refit

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        state: State = {}
        for name in _LAYERS:
            own = replace(job, curves={}, choices={})
            parts = ([_example(each, name) for each in part] for part in (train, valid))
            state |= under(getattr(self, name).fit(*parts, own), name)
            job.curves.update({f"{name}: {key}": each for key, each in own.curves.items()})
            job.choices.update({f"{name}: {key}": each for key, each in own.choices.items()})
        # The least-squares share, kept within bounds because validation data may be short.
        worse = state["spectra.error"] / (state["states.error"] + 1e-12) - 1
        share = np.clip(0.5 - worse / (2 * _DISAGREEMENT), *_SPECTRA_SHARES)
        job.choices["spectra share"] = round(float(share[0]), 2)
        return state | {"share": share}

    def predictor(self, state: State, device: str) -> Predict:
        parts = {n: getattr(self, n).predictor(within(state, n), device) for n in _LAYERS}

        def predict(features: Features, times: np.ndarray) -> np.ndarray:
            first, second = (each(_features(features, n), times) for n, each in parts.items())
            return first + state["share"] * (second - first)

        return predict


def _features(features: Features, name: str) -> Features:
    return Features(features.values[:, _LAYERS[name]], features.times)


def _example(example: Example, name: str) -> Example:
    plain, *altered = (_features(each, name) for each in (example.features, *example.variants))
    return replace(example, features=plain, variants=tuple(altered))
