"""The temporal estimator: ridge, kernel regression and networks, mixed on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from mri_inv.core.errors import require_positive
from mri_inv.core.example import Example
from mri_inv.core.lazy import joined, mapped
from mri_inv.models.estimator import Predict
from mri_inv.models.predictor import ModulePredict
from mri_inv.models.scaling import Whitening
from mri_inv.models.temporal.fitted import FittedEnsemble
from mri_inv.models.temporal.inputs import chosen_layers, scaled_layers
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
_USUAL_SHARES = np.array([0.0, 0.55, 0.45])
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
    layer_scales: tuple[tuple[float, float], ...] = ()
    """The weight and the whitening of each layer. Without them, layers are chosen by validation."""
    pause_weight: float = 1.0
    """How much a pause counts against speech. Below 1, the features must be a listener's."""

    def __post_init__(self) -> None:
        require_positive(self, "members", "inputs", "components", "frame_rate", "pause_weight")
        require_positive(self, "smoothing", or_zero=True)

    @property
    def reach(self) -> tuple[float, float]:
        lags = (*self.ridge.lags, *self.kernel.lags, -self.network.rows[0], self.network.rows[1])
        # One more row on each side, since a frame lies between two rows.
        margin = self.smoothing + 1
        return (margin - min(lags)) / self.frame_rate, (margin + max(lags)) / self.frame_rate

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        return self.adapt(self.codes(train, valid, job), train, valid, job)

    def codes(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        """The components of the features and of the frames: a start with nothing else learnt."""
        frames = (each.targets[each.mask] for each in train)
        sample = sample_rows(frames, sum(each.mask.sum() for each in train))
        code = principal_code(sample, self.components, 0 if job.target.shared_scale else 0.5)
        if self.layer_scales:
            inputs = scaled_layers(train, self.layer_scales, self.inputs)
        else:
            inputs = chosen_layers(train, self._choose_layers(train, valid, code, job), self.inputs)
        return inputs.state("inputs") | code.state("code")

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        """Keep the start's components, solve the regressions anew, and train its networks on."""
        inputs, code = (Whitening.from_state(start, name) for name in ("inputs", "code"))
        learnt, held = (self._rows(part, inputs, code, job) for part in (train, valid))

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
        mixed = torch.stack(guesses, 2) @ torch.from_numpy(shares).to(job.device)
        job.choices.update(
            {
                f"{name} share": share
                for name, share in zip(_EXPERTS, shares.round(2).tolist(), strict=True)
            }
        )

        if self.refit and job.refit(explained=held.explained(mixed)):
            learnt = self._rows(joined(train, valid), inputs, code, job)
            for name, regression in self._regressions.items():
                with job.seeded(name):
                    (weights[name],) = regression.fit(learnt, (penalties[name],))
        networks += [self._network(index, start, learnt, job) for index in range(1, self.members)]

        state = inputs.state("inputs") | code.state("code")
        state |= {"shares": shares, "error": np.array([held.error(mixed)], np.float32)}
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

    def _rows(self, part: Sequence[Example], inputs: Whitening, code: Whitening, job: Job) -> Rows:
        return lay_out(part, inputs, code, self.frame_rate, job.device, self.pause_weight)

    def _choose_layers(
        self, train: Sequence[Example], valid: Sequence[Example], code: Whitening, job: Job
    ) -> list[int]:
        """Those which, alone, predict the validation data about as well as the best."""
        if train[0].features.values.shape[1:-1] in ((), (1,)):
            return [0]
        rows = sum(len(each.features.times) for each in train)
        few = train[:: rows // (_LAYER_TRIAL_SECONDS * self.frame_rate) + 1]
        plain = [mapped(lambda each: replace(each, variants=()), part) for part in (few, valid)]
        errors = []
        for layer in range(train[0].features.values.shape[1]):
            inputs = chosen_layers(plain[0], [layer], self.inputs)
            learnt, held = (self._rows(part, inputs, code, job) for part in plain)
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
    errors = torch.stack([held.errors(each).flatten() for each in guesses]).double()
    products = (errors @ errors.T).numpy(force=True)
    steps = np.arange(21) / 20
    mixtures = np.array([(a, b, 1 - a - b) for a in steps for b in steps if a + b <= 1])
    cost = np.einsum("mi,ij,mj->m", mixtures, products, mixtures)
    doubt = 0.1 * cost.min() * _TRUST_SECONDS / max(held.seconds, 0.1)
    cost += doubt * np.square(mixtures - _USUAL_SHARES).sum(1)
    return mixtures[cost.argmin()].astype(np.float32)
