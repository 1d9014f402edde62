"""A residual network of dilated convolutions over time, and its training."""

import math
from dataclasses import dataclass, replace

import torch
from torch import nn

from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.features.hardware import product_dtype
from mri_inv.models.temporal.rows import Rows
from mri_inv.models.training import Job, Stage, State

_WINDOW = 128
_STEPS_PER_EPOCH = 50
_RECORDED_SHARE = 0.6
_WARM_UP = 0.1
_SHORT_SECONDS = 180
_LONGEST_SECONDS = 2400


@dataclass(frozen=True)
class Convolutions:
    """A network's shape, and its schedule for up to three minutes of audio."""

    width: int = 96
    dilations: tuple[int, ...] = (1, 2, 4, 8, 16)
    causal: bool = False
    dropout: float = 0.1
    input_dropout: float = 0.0
    steps: int = 400
    """With more audio, up to 40 minutes, they grow in proportion."""
    batch: int = 8
    """Windows of 2.56 s in each step."""
    rate: float = 4e-3
    weight_decay: float = 0.1
    stretch: float = 0.2
    """Windows are played faster or slower by up to about this fraction."""
    mixup: float = 0.5
    """Pairs of windows are mixed in shares drawn from Beta(mixup, mixup)."""
    persistence: float = 0.75
    """This share of the error 40 ms before is forgiven, so that slow drifts are not memorised."""

    def __post_init__(self) -> None:
        require_positive(self, "width", "steps", "batch", "rate", "mixup")
        require_positive(self, "weight_decay", "stretch", or_zero=True)
        if not self.dilations or min(self.dilations) < 1:
            raise SettingsError("dilations must hold at least one number, and none below 1")
        if not (0 <= self.dropout < 1 and 0 <= self.input_dropout < 1):
            raise SettingsError("dropout must be at least 0 and below 1")

    @property
    def rows(self) -> tuple[int, int]:
        """How many rows before and after its own an output reads."""
        span = sum(self.dilations)
        return (2 * span, 0) if self.causal else (span, span)

    def fit(self, data: Rows, job: Job, name: str, recipe: object, start: State) -> Network:
        """Train by AdamW, at a rate that rises and then falls evenly to zero.

        It goes on from the weights in `start`, if there are any.
        """
        return self._for_length(data.seconds)._fit(data, job, name, recipe, start)

    def _for_length(self, seconds: float) -> Convolutions:
        """With more speech there is more to learn, and less need to guard against memorising it."""
        growth = min(max(seconds, _SHORT_SECONDS), _LONGEST_SECONDS) / _SHORT_SECONDS
        guards = ("dropout", "input_dropout", "weight_decay", "stretch", "mixup")
        eased = {name: getattr(self, name) / growth for name in guards}
        steps, persistence = round(self.steps * growth), self.persistence / growth**0.5
        return replace(self, steps=steps, persistence=persistence, **eased)

    def _fit(self, data: Rows, job: Job, name: str, recipe: object, start: State) -> Network:
        epochs = math.ceil(self.steps / _STEPS_PER_EPOCH)
        with job.seeded(name):
            network = Network(self, data.x.shape[1], self.width, data.y.shape[1]).to(job.device)
        if start:
            network = Network.restore(self, start).to(job.device).train()
        optimiser, tensors = resumable_adam(dict(network.named_parameters()), self.weight_decay)
        dtype = product_dtype(job.device)

        def epoch(index: int) -> dict[str, float]:
            losses = []
            for step in range(_STEPS_PER_EPOCH):
                done = (index + (step + 0.5) / _STEPS_PER_EPOCH) / epochs
                pace = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                optimiser.param_groups[0]["lr"] = self.rate * pace
                x, y, weight = self._batch(data)
                with torch.autocast(x.device.type, dtype, enabled=dtype != torch.float32):
                    error = (network(x) - y) * weight.sqrt()[..., None]
                loss = (error[:, 2:] - self.persistence * error[:, :-2]).square().mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.detach())
            return {"train": float(torch.stack(losses).mean())}

        job.run(Stage(name, recipe, tensors, epoch, epochs))
        return network.eval()

    def _batch(self, data: Rows) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Random windows at random speeds, mixed in pairs."""
        shape, device = (2, self.batch, 1), data.x.device
        length = torch.where(torch.rand(shape) < _RECORDED_SHARE, data.plain, len(data.x))
        speed = torch.exp(self.stretch * (2 * torch.rand(shape) - 1))
        offsets = torch.rand(shape) + speed * torch.arange(_WINDOW)
        rows = (torch.randint(2**40, shape) + offsets.long()) % length
        rows, after = rows.to(device), ((rows + 1) % length).to(device)
        between = offsets.frac()[..., None].to(device)
        share = torch.distributions.Beta(self.mixup, self.mixup).sample((self.batch, 1, 1))
        pairs = (torch.lerp(each[rows], each[after], between) for each in (data.x, data.y))
        x, y = (torch.lerp(first, second, share.to(device)) for first, second in pairs)
        weight = data.weight[rows].minimum(data.weight[after])
        return x, y, weight.mean(0) * (weight > 0).all(0)


class Network(nn.Module):
    """From `(B, N, F)` inputs to `(B, N, K)` codes."""

    def __init__(self, settings: Convolutions, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.settings = settings
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(nn.Linear(3 * width, width) for _ in settings.dilations)
        self.last = nn.Linear(width, outputs)
        nn.init.zeros_(self.last.weight)

    @classmethod
    def restore(cls, settings: Convolutions, weights: State) -> Network:
        """A trained network, ready to predict."""
        width, inputs = weights["first.weight"].shape
        network = cls(settings, inputs, width, len(weights["last.bias"]))
        if weights.keys() != network.state_dict().keys():
            raise SettingsError("the saved network has another number of dilations; keep its own")
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden, count = self.first(self._drop(x, self.settings.input_dropout)), x.shape[1]
        for gap, block in zip(self.settings.dilations, self.blocks, strict=True):
            ahead = 0 if self.settings.causal else gap
            padded = nn.functional.pad(self._normed(hidden), (0, 0, 2 * gap - ahead, ahead))
            # On a CPU, a product with three shifted copies is faster than torch's convolution.
            taps = torch.cat([padded.narrow(1, tap * gap, count) for tap in range(3)], 2)
            hidden = hidden + block(taps).relu()
        return self.last(self._normed(hidden))

    def _normed(self, hidden: torch.Tensor) -> torch.Tensor:
        return self._drop(nn.functional.layer_norm(hidden, hidden.shape[2:]), self.settings.dropout)

    def _drop(self, x: torch.Tensor, share: float) -> torch.Tensor:
        """Drop channels for a whole window: neighbouring rows would fill in for single values."""
        if not (self.training and share):
            return x
        return x * nn.functional.dropout(torch.ones_like(x[:, :1]), share)


def resumable_adam(
    parameters: dict[str, nn.Parameter], decay: float
) -> tuple[torch.optim.AdamW, dict[str, torch.Tensor]]:
    """An optimiser whose memory exists from the start, and all that a checkpoint has to hold."""
    optimiser = torch.optim.AdamW(
        parameters.values(), lr=0, betas=(0.9, 0.98), weight_decay=decay, fused=True
    )
    for parameter in parameters.values():
        parameter.grad = torch.zeros_like(parameter)
    optimiser.step()
    tensors: dict[str, torch.Tensor] = {}
    for name, parameter in parameters.items():
        tensors[name] = parameter
        tensors |= {f"{name}.{key}": value for key, value in optimiser.state[parameter].items()}
    return optimiser, tensors
