"""Deep regression networks: both architectures of Li et al. 2015, and Wu et al.'s ANN and DNN."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np
import torch

from mri_inv.core.errors import require_positive
from mri_inv.core.example import Example, Features, stack_features, stack_targets
from mri_inv.core.figure import ModelFigure, mosaic
from mri_inv.core.ridge import ridge_path
from mri_inv.core.target import Target
from mri_inv.features.hardware import product_dtype
from mri_inv.models.estimator import FrameWise, Predict
from mri_inv.models.network import Layer, Tuning, fine_tune, forward
from mri_inv.models.rbm import RbmSchedule, train_rbm
from mri_inv.models.scaling import Scaling
from mri_inv.models.training import Job, State, select_prefix, to_state

_COIL_DEVIATIONS = 4
_BLOCK = 4096
_UNITS, _UNITS_IN_A_ROW = 36, 12

Data = tuple[torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class Pretraining:
    """The schedules of the Gaussian RBM on the input, the Bernoulli ones, and the top one."""

    input: RbmSchedule = RbmSchedule()
    hidden: RbmSchedule = RbmSchedule()
    top: RbmSchedule = RbmSchedule()


@dataclass(frozen=True)
class DeepRegression(FrameWise):
    """Stacked RBMs under a ridge regression, fine-tuned as one network.

    The defaults are Li et al.'s architecture II.
    """

    depth: int = 2
    width: int = 512
    top_width: int = 128
    """Hidden units of the RBM that encodes the targets. With 0 there is none: architecture I."""
    penalty: float = 35.0
    """Lambda of Eq. 6."""
    pretrain: bool = True
    """Without, the hidden layers start at random."""
    rbm: Pretraining = Pretraining()
    tuning: Tuning = Tuning()

    def __post_init__(self) -> None:
        require_positive(self, "depth", "width")
        require_positive(self, "top_width", "penalty", or_zero=True)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        x, y = stack_features(train), stack_targets(train)
        inputs, each_output = Scaling.z_score(x), Scaling.z_score(y)
        outputs = _output_scaling(each_output, job.target)
        train_data = _scaled(x, inputs, job), _scaled(y, outputs, job)
        del x, y
        deviations = torch.from_numpy(each_output.deviation / outputs.deviation).to(job.device)

        below = self._bottom(train_data[0], job)
        hidden = forward(below, train_data[0]).sigmoid_()
        state = inputs.state("input") | outputs.state("output")
        if self.top_width:
            encoder, decoder = self._top(train_data[1], deviations, job)
            # Section 2.2: the regression aims at the top RBM's real-valued pre-activations.
            above = [_ridge(hidden, forward([encoder], train_data[1]), self.penalty), decoder]
            state["top_rbm"] = (decoder.weight / deviations).numpy(force=True)
        else:
            above = [_ridge(hidden, train_data[1], self.penalty)]
        del hidden

        return state | self._tuned(below + above, train_data, _data(valid, state, job), job)

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        """Fine-tune the start's layers, whatever their sizes, on its own scales."""
        learnt, held = _data(train, start, job), _data(valid, start, job)
        return start | self._tuned(_layers(start, job.device), learnt, held, job)

    def figures(self, state: State, target: Target) -> list[ModelFigure]:
        """Li et al.'s Fig. 5, where frames are pictures."""
        if "top_rbm" not in state or len(target.shape) != 2:
            return []
        units = state["top_rbm"][np.argsort(-np.linalg.norm(state["top_rbm"], axis=1))[:_UNITS]]
        units = units / np.maximum(np.abs(units).max(1, keepdims=True), 1e-30)
        image = mosaic(units.reshape(-1, *target.shape), _UNITS_IN_A_ROW)
        return [
            ModelFigure(
                "weights",
                "Weights of the top RBM",
                "The strongest units, each on its own scale; mid grey is zero.",
                lambda axes: axes.imshow(image, vmin=-1, vmax=1).axes.set_axis_off(),
                aspect=image.shape[0] / image.shape[1],
                private=False,
            )
        ]

    def predictor(self, state: State, device: str) -> Predict:
        inputs, outputs = Scaling.from_state(state, "input"), Scaling.from_state(state, "output")
        layers = _layers(state, device)

        def predict(features: Features, times: np.ndarray) -> np.ndarray:
            x = torch.from_numpy(inputs.apply(features.values)).to(device)
            return outputs.undo(forward(layers, x).numpy(force=True))

        return predict

    def _tuned(self, layers: list[Layer], train: Data, valid: Data, job: Job) -> State:
        state: State = {}
        for index, layer in enumerate(
            fine_tune(layers, train, valid, self.tuning, job, source=self)
        ):
            state |= to_state(layer._asdict(), f"layer{index}")
        return state

    def _bottom(self, x: torch.Tensor, job: Job) -> list[Layer]:
        """The hidden layers on the acoustic side, each an RBM on the one below (section 2.1)."""
        layers: list[Layer] = []
        for index in range(self.depth):
            if index:
                x = forward(layers[-1:], x).sigmoid_()
            if not self.pretrain:
                with job.seeded("layer", index):
                    weight = torch.nn.init.xavier_uniform_(torch.empty(x.shape[1], self.width), 4)
                weight = weight.to(job.device)
                layers.append(Layer(weight, -x.float().mean(0, keepdim=True) @ weight))
                continue
            schedule = self.rbm.hidden if index else self.rbm.input
            name, source = f"RBM {index + 1}", self.rbm.input
            rbm = train_rbm(
                x, self.width, schedule, job, gaussian=not index, name=name, source=source
            )
            layers.append(Layer(rbm.weight, rbm.hidden_bias))
        return layers

    def _top(self, y: torch.Tensor, deviations: torch.Tensor, job: Job) -> tuple[Layer, Layer]:
        """The encoder and decoder of a Gaussian RBM with a deviation for each output (Eq. 5)."""
        unit = y / deviations.to(y)
        rbm = train_rbm(unit, self.top_width, self.rbm.top, job, gaussian=True, name="top RBM")
        encoder = Layer(rbm.weight / deviations[:, None], rbm.hidden_bias)
        return encoder, Layer(rbm.weight.T * deviations, rbm.visible_bias * deviations)


def _layers(state: State, device: str) -> list[Layer]:
    saved = takewhile(bool, (select_prefix(state, f"layer{index}") for index in count()))
    return [Layer(**{k: torch.tensor(v, device=device) for k, v in each.items()}) for each in saved]


def _data(examples: Sequence[Example], state: State, job: Job) -> Data:
    """Inputs and targets on the scales in `state`."""
    inputs, outputs = Scaling.from_state(state, "input"), Scaling.from_state(state, "output")
    x = _scaled(stack_features(examples), inputs, job)
    return x, _scaled(stack_targets(examples), outputs, job)


def _output_scaling(each: Scaling, target: Target) -> Scaling:
    """Pixels share one scale, so that the loss is the error in grey levels. Coils do not."""
    if not target.shared_scale:
        return Scaling(each.mean, _COIL_DEVIATIONS * each.deviation)
    return Scaling(each.mean, np.full_like(each.deviation, np.square(each.deviation).mean() ** 0.5))


def _scaled(values: np.ndarray, scaling: Scaling, job: Job) -> torch.Tensor:
    """On the device and in the dtype of the products, without a whole float32 copy between."""
    scaled = torch.empty(values.shape, dtype=product_dtype(job.device), device=job.device)
    for start in range(0, len(values), _BLOCK):
        rows = slice(start, start + _BLOCK)
        scaled[rows] = torch.from_numpy(scaling.apply(values[rows]))
    return scaled


def _ridge(x: torch.Tensor, y: torch.Tensor, penalty: float) -> Layer:
    """Eq. 6."""
    weight, bias = ridge_path(x.float().numpy(force=True), y.float().numpy(force=True)).solve(
        penalty
    )
    return Layer(torch.from_numpy(weight).to(x.device), torch.from_numpy(bias[None]).to(x.device))
