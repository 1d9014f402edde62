"""Minibatch gradient descent without autograd, shared by the RBMs and by fine-tuning.

At 100 frames a step, allocation and bookkeeping cost more than the arithmetic. So every buffer
is made once, and the products run in `product_dtype` over float32 master weights.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from mri_inv.core.errors import SettingsError, require_positive

_MOST_ROUGH_MOMENTUM = 0.9
"""bfloat16 drops changes of under 0.4%. Up to this momentum, a velocity changes by 10% or more."""


@dataclass(frozen=True)
class Schedule:
    """The settings of one descent. The defaults are the BP column of Li et al.'s Table 1."""

    rate: float = 0.01
    rate_scaling: float = 0.99
    """The rate is multiplied by this after each epoch."""
    epochs: int = 100
    batch: int = 100
    momentum: float = 0.0
    first_momentum: float = 0.0
    first_epochs: int = 0
    """`first_momentum` holds for this many epochs or, with `ramp`, rises evenly through them."""
    ramp: bool = False
    weight_decay: float = 0.0
    epoch_frames: int = 0
    """An epoch goes through a smaller training set several times, to see this many frames."""

    def __post_init__(self) -> None:
        require_positive(self, "rate", "rate_scaling", "batch")
        require_positive(
            self, "epochs", "first_epochs", "weight_decay", "epoch_frames", or_zero=True
        )
        if not (0 <= self.momentum < 1 and 0 <= self.first_momentum < 1):
            raise SettingsError("momentum must be at least 0 and below 1")

    def at(self, epoch: int) -> EpochRates:
        momentum = self.momentum
        if epoch < self.first_epochs:
            risen = epoch / self.first_epochs if self.ramp else 0
            momentum = self.first_momentum + risen * (self.momentum - self.first_momentum)
        return EpochRates(self.rate * self.rate_scaling**epoch, momentum, self.weight_decay)

    def batches(self, frames: int) -> torch.Tensor:
        """Shuffled row numbers for one epoch, `(steps, batch)`. A few left over sit it out."""
        batch, passes = min(self.batch, frames), max(self.epoch_frames // frames, 1)
        rows = torch.cat([torch.randperm(frames) for _ in range(passes)])
        return rows[: len(rows) // batch * batch].view(-1, batch)


@dataclass(frozen=True)
class EpochRates:
    """A schedule's values in one epoch."""

    rate: float
    momentum: float = 0.0
    weight_decay: float = 0.0


class Parameters:
    """Weights and biases in one flat buffer, so that a step updates them all at once.

    `masters` are the float32 values, and `working` the copies that products read. Each step is
    `velocity = momentum * velocity - rate * (gradient + weight_decay * weight)`.
    """

    def __init__(self, initial: Sequence[torch.Tensor], dtype: torch.dtype) -> None:
        self._master = torch.cat([tensor.flatten() for tensor in initial])
        self._velocity = torch.zeros_like(self._master)
        # In float32, these two are the very same tensors, and copying to them costs nothing.
        self._working, self._product = self._master.to(dtype), self._velocity.to(dtype)

        def views(flat: torch.Tensor) -> list[torch.Tensor]:
            parts = flat.split([tensor.numel() for tensor in initial])
            return [part.view(tensor.shape) for part, tensor in zip(parts, initial, strict=True)]

        self.masters, self.working = views(self._master), views(self._working)
        self._velocities, self._products = views(self._velocity), views(self._product)
        self._widened = views(torch.empty_like(self._master))

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        """What a checkpoint has to hold."""
        return {"master": self._master, "velocity": self._velocity}

    def refresh(self) -> None:
        """Bring the copies up to date, after `tensors` were changed from outside."""
        self._working.copy_(self._master)
        self._product.copy_(self._velocity)

    def push(
        self, index: int, left: torch.Tensor, right: torch.Tensor, scale: float, pace: EpochRates
    ) -> None:
        """Accelerate one weight matrix along `scale * left @ right`, a downhill direction."""
        velocity, product = self._velocities[index], self._products[index]
        delicate = pace.weight_decay or pace.momentum > _MOST_ROUGH_MOMENTUM
        if delicate and product.dtype != velocity.dtype:
            # Summed in bfloat16, decay and friction would be rounded away.
            product.addmm_(left, right, beta=0, alpha=pace.rate * scale)
            widened = self._widened[index].copy_(product)
            torch.add(widened, velocity, alpha=pace.momentum, out=velocity)
        else:
            velocity.copy_(product.addmm_(left, right, beta=pace.momentum, alpha=pace.rate * scale))
        if pace.weight_decay:
            velocity.sub_(self.masters[index], alpha=pace.rate * pace.weight_decay)

    def push_bias(self, index: int, rows: torch.Tensor, scale: float, pace: EpochRates) -> None:
        """Accelerate one bias along `scale` times the sum of `rows`."""
        self._velocities[index].mul_(pace.momentum).add_(rows.sum(0), alpha=pace.rate * scale)

    def step(self) -> None:
        """Move every parameter by its velocity."""
        self._working.copy_(self._master.add_(self._velocity))


def run_steps(step: Callable[[torch.Tensor], None], plan: torch.Tensor) -> None:
    """Call `step` on each row of `plan`.

    On a GPU, `MRI_INV_CUDA_GRAPH=1` has the step recorded once and replayed, which costs one launch
    instead of dozens. That has never run, so it is not the default.
    """
    if not (plan.is_cuda and os.environ.get("MRI_INV_CUDA_GRAPH") == "1"):
        for row in plan:
            step(row)
        return
    with torch.cuda.device(plan.device):
        row = plan[0].clone()
        step(row)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(row)
        for later in plan[1:]:
            row.copy_(later)
            graph.replay()
