"""One speaker's head on a trunk that other speakers taught.

The trunk predicts traces, such as the widths of the airway, which mean the same in every head. The
speaker's own frames show what each trace looks like, and the head learns what that leaves.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.example import Example
from mri_inv.core.lazy import mapped
from mri_inv.core.progress import log
from mri_inv.core.ridge import ridge_path
from mri_inv.features.listener import pause_probability
from mri_inv.models.estimator import Predict, wider_reach
from mri_inv.models.predictor import ModulePredict
from mri_inv.models.scaling import Scaling, Whitening
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.training import Job, State, add_prefix, select_prefix

_MOST_FRAMES = 6000


def trunk_state(state: State, traces: Sequence[str]) -> State:
    """What `OnTrunk` starts from: an ensemble's state, and the names of what it predicts."""
    names = np.frombuffer(json.dumps(list(traces)).encode(), np.uint8)
    return add_prefix(state, "trunk") | {"traces": names}


def in_speech(example: Example) -> np.ndarray:
    """`(T,)`: the unmasked frames that lie in speech, or all of them if the listener hears none."""
    features = example.features
    speech = np.interp(example.times, features.times, pause_probability(features.values)) < 0.5
    return example.mask & speech if (example.mask & speech).any() else example.mask


@dataclass(frozen=True)
class OnTrunk:
    """The sum of the trunk's traces, drawn in the speaker's frames, and of the head's frames."""

    trunk: Ensemble
    head: Ensemble
    trust: float = 0.7
    """The highest correlation that a trunk's trace is taken to have with the speaker's."""
    penalty: float = 0.1
    """On the look of each trace, against its variance."""
    or_afresh: bool = False
    """Also fit the head alone, and keep that if its validation error is lower."""

    def __post_init__(self) -> None:
        require_positive(self, "trust", "penalty")

    @property
    def reach(self) -> tuple[float, float]:
        return wider_reach(self.trunk.reach, self.head.reach)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        raise SettingsError("this model stands on a trunk; give the run to start from")

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        trunk = self.trunk.predictor(select_prefix(start, "trunk"), job.device)
        shared = self.head.codes(train, valid, job)
        looks = self._looks(trunk, json.loads(start["traces"].tobytes()), shared, train, job)

        def fitted(looks: np.ndarray, seed: int) -> tuple[State, Job]:
            own = replace(job, seed=seed, curves={}, choices={}, refits=[])
            learnt, held = (mapped(partial(_left, trunk, looks), each) for each in (train, valid))
            head = self.head.adapt(shared, learnt, held, own)
            return add_prefix(head, "head") | {"looks": looks}, own

        # Both use one code, so their errors compare. Their seeds keep their checkpoints apart.
        trials = [fitted(looks, job.seed + 1)] if looks.any() else []
        trials += [fitted(0 * looks, job.seed)] if self.or_afresh or not trials else []
        state, own = min(trials, key=lambda each: each[0]["head.error"][0])
        job.curves.update(own.curves)
        job.choices.update(own.choices, trunk="used" if state["looks"].any() else "no help")
        if own.refits:  # With a trunk, what the head explained is a share of only what was left.
            job.refit(None if state["looks"].any() else own.refits[0])
        return start | state

    def module(self, state: State) -> nn.Module:
        head = self.head.module(select_prefix(state, "head"))
        if not state["looks"].any():
            return head
        return _Sum(head, self.trunk.module(select_prefix(state, "trunk")), state["looks"])

    def predictor(self, state: State, device: str) -> Predict:
        return ModulePredict(self.module(state), device)

    def _looks(
        self, trunk: Predict, names: list[str], shared: State, train: Sequence[Example], job: Job
    ) -> np.ndarray:
        """`(traces + 1, D)`: what each trace adds to a frame, and last what is always added."""
        assert job.profile
        own, code, parts = list(job.profile.traced), Whitening.from_state(shared, "code"), []
        looks = np.zeros((len(names) + 1, len(code.mean)), np.float32)
        if not (known := [name for name in names if name in own]):
            log.warning(
                "None of %s is measured in this speaker, so the start is not used", ", ".join(names)
            )
            return looks
        for each in train:
            rows = np.flatnonzero(in_speech(each))
            rows = rows[:: len(rows) * len(train) // _MOST_FRAMES + 1]
            frames = each.targets[rows].astype(np.float32)
            guess = trunk(each.features, each.times[rows])
            parts.append((code.apply(frames), job.profile.traces(frames), guess))
        codes, traces, guesses = map(np.concatenate, zip(*parts, strict=True))
        columns = [names.index(name) for name in known]
        traces, guesses = traces[:, [own.index(name) for name in known]], guesses[:, columns]
        actual, guessed = Scaling.z_score(traces).apply(traces), Scaling.z_score(guesses)
        trust = (actual * guessed.apply(guesses)).mean(0).clip(0, self.trust)
        weight, _ = ridge_path(actual, codes).solve(self.penalty * len(codes))
        looks[columns] = (trust / guessed.deviation)[:, None] * weight * code.deviation @ code.axes
        looks[-1] = -guessed.mean @ looks[columns]
        return looks


class _Sum(nn.Module):
    looks: torch.Tensor

    def __init__(self, head: nn.Module, trunk: nn.Module, looks: np.ndarray) -> None:
        super().__init__()
        self.head, self.trunk = head, trunk
        self.register_buffer("looks", torch.tensor(looks))

    def forward(self, features: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        drawn = self.trunk(features, rows) @ self.looks[:-1] + self.looks[-1]
        return self.head(features, rows) + drawn


def _left(trunk: Predict, looks: np.ndarray, example: Example) -> Example:
    """With what the trunk does not explain as its targets."""
    if not looks.any():
        return example
    drawn = trunk(example.features, example.times) @ looks[:-1] + looks[-1]
    return replace(example, targets=example.targets - drawn)
