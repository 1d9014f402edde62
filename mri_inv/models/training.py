"""The one training loop. Training is a list of named stages, each seeded and resumable."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch

from mri_inv.core.digest import digest
from mri_inv.core.errors import TrainingError
from mri_inv.core.progress import track
from mri_inv.core.target import Target

State = dict[str, np.ndarray]
"""Named arrays: all that a stage or an estimator has learnt."""

Curves = dict[str, dict[str, list[float]]]
"""For each stage, the value of each of its measures after every epoch."""


class Checkpoints(Protocol):
    """Somewhere to keep stages. A key is only unique within one dataset."""

    def hold(self, key: str) -> AbstractContextManager[object]: ...

    def load(self, key: str) -> State | None: ...

    def save(self, key: str, state: State) -> None: ...


class Tracer(Protocol):
    """Measures a speaker's frames in terms that mean the same for every speaker."""

    @property
    def traced(self) -> Sequence[str]:
        """The names of the traces; none if they cannot be measured."""

    def traces(self, frames: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Stage:
    """One stretch of training.

    `epoch(index)` changes `tensors` in place and returns its measures, such as `{"train": 0.3}`.
    If they include `valid`, the stage ends with the tensors of the epoch where that was lowest.
    """

    name: str
    recipe: object
    """Its `repr` tells apart all settings that the result depends on, earlier stages' too."""
    tensors: Mapping[str, torch.Tensor]
    """Everything that one epoch hands to the next, the optimiser's memory included."""
    epoch: Callable[[int], dict[str, float]]
    epochs: int
    patience: int | None = None
    """Stop after this many epochs without a better `valid`."""
    settled: Callable[[dict[str, list[float]]], bool] = lambda curves: False
    """Stop once this holds of the measures so far."""


@dataclass(frozen=True)
class Job:
    """What an estimator is told about the fit that it is part of."""

    target: Target
    seed: int = 0
    device: str = "cpu"
    checkpoints: Checkpoints | None = None
    checkpoint_seconds: float = 20.0
    curves: Curves = field(default_factory=dict)
    choices: dict[str, float | str] = field(default_factory=dict)
    """What the estimator chose on validation data, for the run's report."""
    may_refit: bool = True
    """False where the validation data must stay unlearnt, to choose or to compare models by."""
    refits: list[float | None] = field(default_factory=list)
    """What `refit` was told, each time that it agreed."""
    profile: Tracer | None = None

    def refit(self, explained: float | None = None) -> bool:
        """Ask to learn from the validation data too, once it has made the choices.

        The run then has no validation score, so give the share of that data's variance which the
        model has `explained` until now, if it is known.
        """
        if self.may_refit:
            self.refits.append(explained)
        return self.may_refit

    @contextmanager
    def seeded(self, *names: object) -> Iterator[None]:
        """Seed torch from the job's seed and `names`, leaving the caller's generator alone."""
        device = torch.device(self.device)
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(int(digest(self.seed, *names)[:15], 16))
            yield

    def run(self, stage: Stage) -> None:
        """Train `stage`, going on from its checkpoint if it has one.

        Each epoch has its own seed, so a resumed stage ends exactly as an unbroken one.
        """
        key = digest(self.seed, stage.name, stage.recipe)
        with self.checkpoints.hold(key) if self.checkpoints else nullcontext():
            self._train(key, stage)

    def _train(self, key: str, stage: Stage) -> None:
        curves, best = self._restore(key, stage)
        saved_at = time.monotonic()
        done = len(next(iter(curves.values()), []))
        for index in track(range(done, stage.epochs), stage.name):
            if curves and _should_stop(stage, curves):
                break
            with self.seeded(stage.name, index):
                measures = stage.epoch(index)
            if not all(map(math.isfinite, measures.values())):
                raise TrainingError(
                    f"{stage.name} diverged in epoch {index + 1}: its error is not finite; "
                    "lower its learning rate"
                )
            if measures.get("valid", math.inf) < min(curves.get("valid", [math.inf])):
                best = {name: tensor.detach().clone() for name, tensor in stage.tensors.items()}
            for measure, value in measures.items():
                curves.setdefault(measure, []).append(value)
            if time.monotonic() - saved_at >= self.checkpoint_seconds:
                self._save(key, stage, curves, best)
                saved_at = time.monotonic()
        self._save(key, stage, curves, best)
        _copy_into(stage.tensors, best)
        self.curves[stage.name] = curves

    def _restore(
        self, key: str, stage: Stage
    ) -> tuple[dict[str, list[float]], dict[str, torch.Tensor]]:
        saved = (self.checkpoints and self.checkpoints.load(key)) or {}
        now, best, curves = (
            {name: torch.tensor(array) for name, array in select_prefix(saved, group).items()}
            for group in ("now", "best", "curves")
        )
        _copy_into(stage.tensors, now)
        return {measure: values.tolist() for measure, values in sorted(curves.items())}, best

    def _save(
        self, key: str, stage: Stage, curves: dict[str, list[float]], best: dict[str, torch.Tensor]
    ) -> None:
        if self.checkpoints:
            measures = add_prefix(
                {name: np.array(values) for name, values in curves.items()}, "curves"
            )
            state = to_state(stage.tensors, "now") | to_state(best, "best") | measures
            self.checkpoints.save(key, state)


def to_state(tensors: Mapping[str, torch.Tensor], prefix: str) -> State:
    """Tensors as arrays named `prefix.name`. NumPy has no bfloat16, so that becomes float32."""
    wide = {name: t.float() if t.dtype == torch.bfloat16 else t for name, t in tensors.items()}
    return add_prefix({name: tensor.numpy(force=True) for name, tensor in wide.items()}, prefix)


def add_prefix(state: State, prefix: str) -> State:
    """The arrays, renamed `prefix.name`."""
    return {f"{prefix}.{name}": array for name, array in state.items()}


def select_prefix(state: State, prefix: str) -> State:
    """The arrays named `prefix.name`, by `name`."""
    start = f"{prefix}."
    return {key.removeprefix(start): array for key, array in state.items() if key.startswith(start)}


def _should_stop(stage: Stage, curves: dict[str, list[float]]) -> bool:
    if stage.patience is None:
        return stage.settled(curves)
    since_best = len(curves["valid"]) - 1 - int(np.argmin(curves["valid"]))
    return since_best >= stage.patience or stage.settled(curves)


@torch.no_grad()
def _copy_into(tensors: Mapping[str, torch.Tensor], values: Mapping[str, torch.Tensor]) -> None:
    for name, value in values.items():
        tensors[name].copy_(value)
