"""Deep regression networks: both architectures of Li et al. 2015, and Wu et al.'s ANN and DNN."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np
import torch

from mri_inv.core.errors import require_positive
from mri_inv.core.example import Example, Features, stack_features, stack_frames
from mri_inv.core.figure import ModelFigure, mosaic
from mri_inv.core.ridge import ridge_path
from mri_inv.core.target import Target
from mri_inv.models.estimator import FrameWise, Predict
from mri_inv.models.network import Data, Layer, Tuning, fine_tune, forward
from mri_inv.models.rbm import RbmSchedule, train_rbm
from mri_inv.models.scaling import Scaling
from mri_inv.models.subspace import Coordinates, leading, most_of, rescaled
from mri_inv.models.training import Job, State, select_prefix, to_state

_COIL_DEVIATIONS = 4
_UNITS, _UNITS_IN_A_ROW = 36, 12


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
    subspace: int = 256
    """The frames' leading directions that are learnt, and at least twice `top_width`. 0 is all.

    It holds for many or very large frames. The first RBM then learns in a subspace too.
    """

    def __post_init__(self) -> None:
        require_positive(self, "depth", "width")
        require_positive(self, "top_width", "penalty", "subspace", or_zero=True)

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        inputs, x = _scaled_inputs(train, job)
        y = stack_frames(train)
        with job.seeded("subspace"):
            count = self.subspace and max(self.subspace, 2 * self.top_width)
            each_output = leading(y, Scaling.z_score(y), count)
        if (axes := each_output.axes) is not None:
            job.choices["subspace"] = axes.shape[1]
        below = self._bottom(x, job, in_subspace=axes is not None)
        outputs = rescaled(each_output, _output_scaling(each_output.scaling, job.target))
        state = inputs.scaling.state("input") | outputs.scaling.state("output")
        if self.top_width:
            encoded, top = self._top(each_output.of(y, job.device)[0], job)
        learnt = Data(x, *outputs.of(y, job.device))
        del y
        # Section 2.2: the regression aims at the top RBM's real-valued pre-activations.
        aims = encoded if self.top_width else learnt.targets
        above = [_ridge(forward(below, x).sigmoid_(), aims, self.penalty)]
        if self.top_width:
            weight, bias = map(each_output.out_of, top)
            state["top_rbm"] = weight.numpy(force=True)
            deviations = weight.new_tensor(
                each_output.scaling.deviation / outputs.scaling.deviation
            )
            above.append(Layer(outputs.into(weight * deviations), outputs.into(bias * deviations)))
        held = _data(valid, inputs, outputs, job)
        return state | self._tuned(below + above, learnt, held, outputs, job)

    def adapt(
        self, start: State, train: Sequence[Example], valid: Sequence[Example], job: Job
    ) -> State:
        """Fine-tune the start's layers, whatever their sizes, on its own scales."""
        inputs, outputs = (Coordinates(Scaling.from_state(start, e)) for e in ("input", "output"))
        learnt, held = (_data(part, inputs, outputs, job) for part in (train, valid))
        return start | self._tuned(_layers(start, job.device), learnt, held, outputs, job)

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

    def _tuned(
        self, layers: list[Layer], train: Data, valid: Data, outputs: Coordinates, job: Job
    ) -> State:
        size, state = len(outputs.scaling.mean), State()
        *lower, last = fine_tune(layers, train, valid, self.tuning, job, source=self, outputs=size)
        for index, layer in enumerate([*lower, Layer(*map(outputs.out_of, last))]):
            state |= to_state(layer._asdict(), f"layer{index}")
        return state

    def _bottom(self, x: torch.Tensor, job: Job, *, in_subspace: bool) -> list[Layer]:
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
            name, source = f"RBM {index + 1}", (self.rbm.input, in_subspace)
            axes = most_of(x) if in_subspace and not index else None
            data = x if axes is None else x @ axes.to(x)
            rbm = train_rbm(
                data, self.width, schedule, job, gaussian=not index, name=name, source=source
            )
            layers.append(Layer(rbm.weight if axes is None else axes @ rbm.weight, rbm.hidden_bias))
        return layers

    def _top(self, y: torch.Tensor, job: Job) -> tuple[torch.Tensor, Layer]:
        """Of a Gaussian RBM on frames of unit deviations (Eq. 5): their codes, and its decoder."""
        schedule, size = self.rbm.top, y.shape[1]
        rbm = train_rbm(
            y, self.top_width, schedule, job, gaussian=True, name="top RBM", source=size
        )
        return forward([Layer(rbm.weight, rbm.hidden_bias)], y), Layer(
            rbm.weight.T, rbm.visible_bias
        )


def _layers(state: State, device: str) -> list[Layer]:
    saved = takewhile(bool, (select_prefix(state, f"layer{index}") for index in count()))
    return [Layer(**{k: torch.tensor(v, device=device) for k, v in each.items()}) for each in saved]


def _scaled_inputs(train: Sequence[Example], job: Job) -> tuple[Coordinates, torch.Tensor]:
    inputs = Coordinates(Scaling.z_score(x := stack_features(train)))
    return inputs, inputs.of(x, job.device)[0]


def _data(examples: Sequence[Example], inputs: Coordinates, outputs: Coordinates, job: Job) -> Data:
    x, _ = inputs.of(stack_features(examples), job.device)
    return Data(x, *outputs.of(stack_frames(examples), job.device))


def _output_scaling(each: Scaling, target: Target) -> Scaling:
    """Pixels share one scale, so that the loss is the error in grey levels. Coils do not."""
    if not target.shared_scale:
        return Scaling(each.mean, _COIL_DEVIATIONS * each.deviation)
    return Scaling(each.mean, np.full_like(each.deviation, np.square(each.deviation).mean() ** 0.5))


def _ridge(x: torch.Tensor, y: torch.Tensor, penalty: float) -> Layer:
    """Eq. 6."""
    weight, bias = ridge_path(x.float().numpy(force=True), y.float().numpy(force=True)).solve(
        penalty
    )
    return Layer(torch.from_numpy(weight).to(x.device), torch.from_numpy(bias[None]).to(x.device))
