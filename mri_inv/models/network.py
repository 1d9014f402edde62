"""A feed-forward network of sigmoid layers under a linear one, and its fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import torch

from mri_inv.core.errors import require_positive
from mri_inv.models.descent import EpochRates, Parameters, Schedule, run_steps
from mri_inv.models.training import Job, Stage

_BLOCK = 2048


@dataclass(frozen=True)
class Tuning(Schedule):
    """The settings of fine-tuning."""

    loss_scale: float | None = 500.0
    """The loss is this times half the mean squared error of the scaled outputs.

    With None, it is their summed squared error (Wu et al. 2014, Eq. 17).
    """
    patience: int | None = None
    """Stop after this many epochs without a lower validation error."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss_scale is not None:
            require_positive(self, "loss_scale")


class Layer(NamedTuple):
    """An `(inputs, outputs)` weight matrix, and its bias as a row."""

    weight: torch.Tensor
    bias: torch.Tensor


class Data(NamedTuple):
    inputs: torch.Tensor
    targets: torch.Tensor
    outside: float = 0.0
    """If the targets lie in a subspace, the mean squared length of what that leaves out."""


def forward(layers: Sequence[Layer], x: torch.Tensor) -> torch.Tensor:
    """The last layer's linear output, in the dtype of `x`, computed block by block."""
    layers = [Layer(weight.to(x), bias.to(x)) for weight, bias in layers]
    output = x.new_empty(len(x), layers[-1].bias.shape[1])
    for block, result in zip(x.split(_BLOCK), output.split(_BLOCK), strict=True):
        for weight, bias in layers[:-1]:
            block = torch.addmm(bias, block, weight).sigmoid_()
        torch.addmm(layers[-1].bias, block, layers[-1].weight, out=result)
    return output


class Backpropagation:
    """One step of descent on the squared error (Wu et al. 2014, Eq. 14-20)."""

    def __init__(self, layers: Sequence[Layer], batch: int, dtype: torch.dtype) -> None:
        self.parameters = Parameters(list(chain(*layers)), dtype)
        self.working = _paired(self.parameters.working)
        like = self.working[0].weight
        self.inputs = like.new_zeros(batch, len(like))
        self.targets = like.new_zeros(batch, layers[-1].bias.shape[1])
        self._activations = [self.inputs] + [like.new_zeros(batch, b.shape[1]) for _, b in layers]
        self._errors = [torch.zeros_like(each) for each in self._activations[1:-1]]

    def step(self, pace: EpochRates, loss_scale: float, output_share: float = 1.0) -> None:
        """Learn from `inputs` and `targets`, with half the summed squared error as the loss.

        The output layer learns at `output_share` of the rate.
        """
        activations = self._activations
        for index, (weight, bias) in enumerate(self.working):
            torch.addmm(bias, activations[index], weight, out=activations[index + 1])
            if index < len(self._errors):
                activations[index + 1].sigmoid_()
        error = activations[-1].sub_(self.targets)  # Eq. 18
        scale = -loss_scale / len(error)
        paces = [pace] * len(self._errors) + [replace(pace, rate=pace.rate * output_share)]
        for index in reversed(range(len(self.working))):
            self.parameters.push(2 * index, activations[index].T, error, scale, paces[index])
            self.parameters.push_bias(2 * index + 1, error, scale, paces[index])
            if index:
                error = torch.mm(error, self.working[index].weight.T, out=self._errors[index - 1])
                torch.ops.aten.sigmoid_backward(error, activations[index], grad_input=error)
        self.parameters.step()


def fine_tune(
    layers: Sequence[Layer],
    train: Data,
    valid: Data,
    tuning: Tuning,
    job: Job,
    *,
    source: object = None,
    outputs: int | None = None,
) -> list[Layer]:
    """The layers after the epoch with the lowest validation RMSE.

    `outputs` is the size of a whole frame, if the targets are only a subspace of it.
    """
    x, y, outside = train
    outputs = outputs or y.shape[1]
    batch = min(tuning.batch, len(x))
    learner = Backpropagation(layers, batch, x.dtype)
    parameters = learner.parameters
    sample = slice(None, None, len(x) // 512 + 1)
    loss_scale = 2.0 if tuning.loss_scale is None else tuning.loss_scale / outputs
    output_share = min(_stable_rate(layers, x[sample], loss_scale) / tuning.rate, 1)
    if output_share < 1:
        job.choices["output layer's rate"] = float(f"{tuning.rate * output_share:.2g}")

    def error(inputs: torch.Tensor, targets: torch.Tensor, outside: float) -> float:
        squares = forward(learner.working, inputs).sub_(targets).square_()
        return ((float(squares.sum(dtype=torch.float32)) / len(squares) + outside) / outputs) ** 0.5

    def epoch(index: int) -> dict[str, float]:
        pace = tuning.at(index)

        def step(rows: torch.Tensor) -> None:
            torch.index_select(x, 0, rows, out=learner.inputs)
            torch.index_select(y, 0, rows, out=learner.targets)
            learner.step(pace, loss_scale, output_share)

        parameters.refresh()
        run_steps(step, tuning.batches(len(x)).to(x.device))
        return {"train": error(x[sample], y[sample], outside), "valid": error(*valid)}

    recipe = (source, tuning)
    job.run(Stage("fine-tuning", recipe, parameters.tensors, epoch, tuning.epochs, tuning.patience))
    return _paired(parameters.masters)


def _stable_rate(layers: Sequence[Layer], x: torch.Tensor, loss_scale: float) -> float:
    """The highest rate that is safe for the output layer.

    Sigmoids saturate, but a linear layer diverges once its rate times its curvature reaches 2.
    The power of its inputs, with 1 for the bias, bounds that curvature.
    """
    power = float(forward(layers[:-1], x).float().sigmoid().square().sum(1).mean()) + 1
    return 1 / (loss_scale * power)


def _paired(tensors: Sequence[torch.Tensor]) -> list[Layer]:
    return [Layer(*pair) for pair in zip(tensors[::2], tensors[1::2], strict=True)]
