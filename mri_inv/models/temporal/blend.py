"""The temporal estimator: ridge, kernel regression and networks, blended on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from mri_inv.core.errors import require_positive
from mri_inv.core.example import Example, Features
from mri_inv.features.mel import FRAME_RATE
from mri_inv.models.estimator import Predict
from mri_inv.models.scaling import Scaling, Whitening
from mri_inv.models.temporal.kernel import Regression, Weights
from mri_inv.models.temporal.network import Convolutions, Network
from mri_inv.models.temporal.tape import (
    Tape,
    interpolate,
    lay_out,
    principal_code,
    project,
    sample_rows,
)
from mri_inv.models.training import Job, State, to_state, within

_EXPERTS = ("ridge", "kernel", "network")
_USUAL_SHARES = np.array([0.1, 0.4, 0.5])
_TRUST_SECONDS = 20.0
_LAYER_TOLERANCE = 1.06
_LAYER_TRIAL_SECONDS = 120


@dataclass(frozen=True)
class Blend:
    """Predicts a compact code of each frame from features on a 20 ms grid."""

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
    """Learn from the validation data too, once it has made the choices."""

    def __post_init__(self) -> None:
        require_positive(self, "members", "inputs", "components")
        require_positive(self, "smoothing", or_zero=True)

    @property
    def reach(self) -> tuple[float, float]:
        lags = (*self.ridge.lags, *self.kernel.lags, -self.network.rows[0], self.network.rows[1])
        # One more row on each side, since a frame lies between two rows.
        margin = self.smoothing + 1
        return (margin - min(lags)) / FRAME_RATE, (margin + max(lags)) / FRAME_RATE

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        frames = sample_rows([each.targets[each.mask] for each in train])
        code = principal_code(frames, self.components, 0 if job.target.kind == "mri" else 0.5)
        inputs = self._input_code(train, self._choose_layers(train, valid, code, job))
        learnt, held = (lay_out(part, inputs, code, job.device) for part in (train, valid))

        penalties, guesses, weights = {}, [], {}
        for name, regression in self._regressions.items():
            with job.seeded(name):
                penalties[name], weights[name] = _best(regression, learnt, held)
            job.choices[f"{name} penalty"] = penalties[name]
            guesses.append(regression.predict(weights[name], held.x))
        networks = [self.network.fit(learnt, job, "network 1", self)]
        with torch.no_grad():
            guesses.append(networks[0](held.x[None])[0])
        shares = _shares(guesses, held)
        error = held.error(torch.stack(guesses, 2) @ torch.from_numpy(shares).to(job.device))
        job.choices["validation explained"] = round(1 - error / (held.error(0 * held.y) + 1e-12), 3)
        job.choices.update(
            {
                f"{name} share": share
                for name, share in zip(_EXPERTS, shares.round(2).tolist(), strict=True)
            }
        )

        if self.refit:
            learnt = lay_out([*train, *valid], inputs, code, job.device)
            for name, regression in self._regressions.items():
                with job.seeded(name):
                    (weights[name],) = regression.fit(learnt, (penalties[name],))
        for number in range(2, self.members + 1):
            networks.append(self.network.fit(learnt, job, f"network {number}", self))

        state = inputs.state("inputs") | code.state("code")
        state |= {"shares": shares, "error": np.array([error], np.float32)}
        weights |= {f"network{index}": each.state_dict() for index, each in enumerate(networks)}
        for name, tensors in weights.items():
            state |= to_state(tensors, name)
        return state

    def predictor(self, state: State, device: str) -> Predict:
        inputs, code = (Whitening.from_state(state, name) for name in ("inputs", "code"))

        def tensors(name: str) -> Weights:
            return {
                key: torch.tensor(array, device=device)
                for key, array in within(state, name).items()
            }

        weights = {name: tensors(name) for name in self._regressions}
        networks = [
            Network.restore(self.network, tensors(f"network{index}"))
            for index in range(self.members)
        ]

        @torch.inference_mode()
        def predict(features: Features, times: np.ndarray) -> np.ndarray:
            x = torch.from_numpy(project(inputs, features.values)).to(device)
            guesses = [each.predict(weights[name], x) for name, each in self._regressions.items()]
            guesses.append(torch.cat([network(x[None]) for network in networks]).mean(0))
            codes = torch.stack(guesses, 2).numpy(force=True) @ state["shares"]
            for _ in range(self.smoothing):
                padded = np.pad(codes, ((1, 1), (0, 0)), "edge")
                codes = (padded[:-2] + 2 * codes + padded[2:]) / 4
            return code.undo(interpolate(codes, features.times, times))

        return predict

    @property
    def _regressions(self) -> dict[str, Regression]:
        return {"ridge": self.ridge, "kernel": self.kernel}

    def _input_code(self, train: Sequence[Example], layers: Sequence[int]) -> Whitening:
        """Principal components of the z-scored columns of some layers."""
        rows = sample_rows(
            [take.values for each in train for take in (each.features, *each.variants)]
        )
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
        few = train[:: rows // (_LAYER_TRIAL_SECONDS * FRAME_RATE) + 1]
        plain = [[replace(each, variants=()) for each in part] for part in (few, valid)]
        errors = []
        for layer in range(train[0].features.values.shape[1]):
            inputs = self._input_code(plain[0], [layer])
            learnt, held = (lay_out(part, inputs, code, job.device) for part in plain)
            with job.seeded("layers"):
                _, weights = _best(self.kernel, learnt, held)
            errors.append(held.error(self.kernel.predict(weights, held.x)))
        # A few seconds of validation data cannot tell layers apart, so then most are kept.
        limit = min(errors) * (_LAYER_TOLERANCE + 1 / max(held.seconds, 0.1))
        kept = [at for at, error in enumerate(errors) if error <= limit]
        job.choices["layers kept, by place in the list"] = ", ".join(str(at + 1) for at in kept)
        return kept


def _best(regression: Regression, learnt: Tape, held: Tape) -> tuple[float, Weights]:
    """The penalty with the lowest error on `held`, and its solution."""
    solutions = zip(regression.penalties, regression.fit(learnt, regression.penalties), strict=True)
    return min(solutions, key=lambda pair: held.error(regression.predict(pair[1], held.x)))


def _shares(guesses: list[torch.Tensor], held: Tape) -> np.ndarray:
    """The least-squares mixture, drawn towards the usual one where validation data is short."""
    errors = torch.stack([(each - held.y)[held.mask].flatten() for each in guesses]).double()
    products = (errors @ errors.T).numpy(force=True)
    steps = np.arange(21) / 20
    mixtures = np.array([(a, b, 1 - a - b) for a in steps for b in steps if a + b <= 1])
    cost = np.einsum("mi,ij,mj->m", mixtures, products, mixtures)
    doubt = 0.1 * cost.min() * _TRUST_SECONDS / max(held.seconds, 0.1)
    cost += doubt * np.square(mixtures - _USUAL_SHARES).sum(1)
    return mixtures[cost.argmin()].astype(np.float32)
