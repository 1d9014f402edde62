"""The temporal estimator: ridge, kernel regression and networks, mixed on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import nn

from mri_inv.core.errors import require_positive
from mri_inv.core.example import Example
from mri_inv.core.lazy import joined
from mri_inv.models.estimator import Predict
from mri_inv.models.predictor import ModulePredict
from mri_inv.models.scaling import Scaling, Whitening
from mri_inv.models.temporal.fitted import FittedEnsemble
from mri_inv.models.temporal.network import Convolutions, Network
from mri_inv.models.temporal.regression import FittedRegression, Regression, Weights
from mri_inv.models.temporal.rows import (
    Rows,
    lay_out,
    principal_code,
    sample_rows,
)
from mri_inv.models.training import Job, State, select_prefix, to_state

_EXPERTS = ("ridge", "kernel", "network")
_USUAL_SHARES = np.array([0.1, 0.4, 0.5])
_TRUST_SECONDS = 20.0
_LAYER_TOLERANCE = 1.06
_LAYER_TRIAL_SECONDS = 120


@dataclass(frozen=True)
class Ensemble:
    """Predicts a compact code of each frame from features on a fixed grid."""

    ridge: Regression
    kernel: Regression
    network: Convolutions
    members: int = 2
    """How many networks are averaged."""
    inputs: int = 256
    """Principal components kept of the features."""
    components: int = 64
    """Principal components kept of the frames."""
    smoothing: int = 1
    """How often the codes are smoothed by weights of 1/4, 1/2, 1/4."""
    refit: bool = True
    """Learn from the validation data too, once it has made the choices, where the job allows it."""
    frame_rate: int = 50
    """That of the front end."""

    def __post_init__(self) -> None:
        require_positive(self, "members", "inputs", "components", "frame_rate")
        require_positive(self, "smoothing", or_zero=True)

    @property
    def reach(self) -> tuple[float, float]:
        lags = (*self.ridge.lags, *self.kernel.lags, -self.network.rows[0], self.network.rows[1])
        # One more row on each side, since a frame lies between two rows.
        margin = self.smoothing + 1
        return (margin - min(lags)) / self.frame_rate, (margin + max(lags)) / self.frame_rate

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        frames = (each.targets[each.mask] for each in train)
        sample = sample_rows(frames, sum(each.mask.sum() for each in train))
        code = principal_code(sample, self.components, 0 if job.target.shared_scale else 0.5)
        inputs = self._input_code(train, self._choose_layers(train, valid, code, job))
        return self.adapt(inputs.state("inputs") | code.state("code"), train, valid, job)

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        """Keep the start's components, solve the regressions anew, and train its networks on."""
        inputs, code = (Whitening.from_state(start, name) for name in ("inputs", "code"))
        learnt, held = (
            lay_out(part, inputs, code, self.frame_rate, job.device) for part in (train, valid)
        )

        penalties, guesses, weights = {}, [], {}
        for name, regression in self._regressions.items():
            with job.seeded(name):
                penalties[name], weights[name] = _best(regression, learnt, held)
            job.choices[f"{name} penalty"] = penalties[name]
            guesses.append(regression.predict(weights[name], held.x))
        networks = [self._network(0, start, learnt, job)]
        with torch.no_grad():
            guesses.append(networks[0](held.x[None])[0])
        shares = _shares(guesses, held)
        error = held.error(torch.stack(guesses, 2) @ torch.from_numpy(shares).to(job.device))
        job.choices.update(
            {
                f"{name} share": share
                for name, share in zip(_EXPERTS, shares.round(2).tolist(), strict=True)
            }
        )

        if self.refit and job.refit(explained=1 - error / (held.error(0 * held.y) + 1e-12)):
            learnt = lay_out(joined(train, valid), inputs, code, self.frame_rate, job.device)
            for name, regression in self._regressions.items():
                with job.seeded(name):
                    (weights[name],) = regression.fit(learnt, (penalties[name],))
        networks += [self._network(index, start, learnt, job) for index in range(1, self.members)]

        state = inputs.state("inputs") | code.state("code")
        state |= {"shares": shares, "error": np.array([error], np.float32)}
        weights |= {f"network{index}": each.state_dict() for index, each in enumerate(networks)}
        for name, tensors in weights.items():
            state |= to_state(tensors, name)
        return state

    def module(self, state: State) -> nn.Module:
        regressions = [
            FittedRegression(
                each, {k: torch.tensor(v) for k, v in select_prefix(state, name).items()}
            )
            for name, each in self._regressions.items()
        ]
        saved = (select_prefix(state, f"network{index}") for index in range(self.members))
        networks = [Network.restore(self.network, weights) for weights in saved]
        return FittedEnsemble(state, regressions, networks, self.smoothing)

    def predictor(self, state: State, device: str) -> Predict:
        return ModulePredict(self.module(state), device)

    def _network(self, index: int, start: State, data: Rows, job: Job) -> Network:
        weights = select_prefix(start, f"network{index}")
        return self.network.fit(data, job, f"network {index + 1}", self, weights)

    @property
    def _regressions(self) -> dict[str, Regression]:
        return {"ridge": self.ridge, "kernel": self.kernel}

    def _input_code(self, train: Sequence[Example], layers: Sequence[int]) -> Whitening:
        """Principal components of the z-scored columns of some layers."""
        versions = (one.values for each in train for one in chain([each.features], each.variants))
        total = sum(len(each.features.times) * (1 + len(each.variants)) for each in train)
        rows = sample_rows(versions, total)
        used = np.isin(np.arange(rows.shape[1]) // train[0].features.values.shape[-1], layers)
        scaling = Scaling.z_score(rows)
        pca = principal_code(scaling.apply(rows)[:, used], self.inputs, 0)
        axes = np.zeros((len(pca.axes), len(used)), np.float32)
        axes[:, used] = pca.axes / scaling.deviation[used]
        return Whitening(scaling.mean, pca.deviation, axes)

    def _choose_layers(
        self, train: Sequence[Example], valid: Sequence[Example], code: Whitening, job: Job
    ) -> list[int]:
        """Those which, alone, predict the validation data about as well as the best."""
        if train[0].features.values.ndim == 2:
            return [0]
        rows = sum(len(each.features.times) for each in train)
        few = train[:: rows // (_LAYER_TRIAL_SECONDS * self.frame_rate) + 1]
        plain = [[replace(each, variants=()) for each in part] for part in (few, valid)]
        errors = []
        for layer in range(train[0].features.values.shape[1]):
            inputs = self._input_code(plain[0], [layer])
            learnt, held = (
                lay_out(part, inputs, code, self.frame_rate, job.device) for part in plain
            )
            with job.seeded("layers"):
                _, weights = _best(self.kernel, learnt, held)
            errors.append(held.error(self.kernel.predict(weights, held.x)))
        # A few seconds of validation data cannot tell layers apart, so then most are kept.
        limit = min(errors) * (_LAYER_TOLERANCE + 1 / max(held.seconds, 0.1))
        kept = [at for at, error in enumerate(errors) if error <= limit]
        job.choices["layers kept, by place in the list"] = ", ".join(str(at + 1) for at in kept)
        return kept


def _best(regression: Regression, learnt: Rows, held: Rows) -> tuple[float, Weights]:
    """The penalty with the lowest error on `held`, and its solution."""
    solutions = zip(regression.penalties, regression.fit(learnt, regression.penalties), strict=True)
    return min(solutions, key=lambda pair: held.error(regression.predict(pair[1], held.x)))


def _shares(guesses: list[torch.Tensor], held: Rows) -> np.ndarray:
    """The least-squares mixture, drawn towards the usual one where validation data is short."""
    errors = torch.stack([(each - held.y)[held.mask].flatten() for each in guesses]).double()
    products = (errors @ errors.T).numpy(force=True)
    steps = np.arange(21) / 20
    mixtures = np.array([(a, b, 1 - a - b) for a in steps for b in steps if a + b <= 1])
    cost = np.einsum("mi,ij,mj->m", mixtures, products, mixtures)
    doubt = 0.1 * cost.min() * _TRUST_SECONDS / max(held.seconds, 0.1)
    cost += doubt * np.square(mixtures - _USUAL_SHARES).sum(1)
    return mixtures[cost.argmin()].astype(np.float32)
