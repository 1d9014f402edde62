"""ONNX graphs of a run's `Steps`."""

import inspect
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper
from onnx_ir.passes import Sequential, common
from onnxscript.optimizer import fold_constants
from torch import Tensor, nn

from mri_inv.core.errors import RunError
from mri_inv.evaluation.regions import REGIONS
from mri_inv.export.steps import FRAMES_AT_ONCE, Steps, Tensors
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.phantom.take import simulate_take

_OPSET = 20
_TOLERANCE = 0.005
"""The RMS by which a graph's result may differ from torch's, as a share of that result's own."""


class _Step(nn.Module):
    def __init__(self, step: Callable[..., Tensors], weights: nn.Module) -> None:
        super().__init__()
        self.step, self.weights = step, weights

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.step(*inputs).values())


def graph(steps: Steps, name: str) -> onnx.ModelProto:
    """That of one step, for inputs of any length. It is tried on another than it is traced with."""
    step = getattr(steps, name)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced, tried = (_inputs(steps, step, seconds) for seconds in (2.003, 3.1))
        expected = step(**tried)  # which also fills every cache with real tensors
        program: Any = torch.onnx.export(
            _Step(step, steps.module).eval(),
            (list(traced.values()),),
            input_names=list(traced),
            output_names=list(expected),
            opset_version=_OPSET,
            dynamic_shapes=([{0: torch.export.Dim.DYNAMIC}] * len(traced),),
            optimize=False,  # Its rewrites would drop the 1e-12 that guards a division.
            verbose=False,
        )
    fold_constants(program.model)
    Sequential(
        common.RemoveUnusedNodesPass(),
        common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        common.DeduplicateInitializersPass(),
        common.NameFixPass(),
        common.ClearMetadataAndDocStringPass(),  # Torch notes the paths of its source files.
    )(program.model)
    model = program.model_proto
    del model.graph.value_info[:]
    _verify(model, tried, expected)
    return model


def _inputs(steps: Steps, step: Callable[..., Tensors], seconds: float) -> Tensors:
    samples = _speech(steps.conditioning)[: round(seconds * steps.conditioning.sample_rate)]
    rows = torch.arange(0.3, seconds * steps.module.frame_rate, 2.7)
    known = {"samples": samples, "earlier": torch.full((round(seconds),), 1e-4), "rows": rows}
    known |= steps.hear(samples, known["earlier"])
    return {name: known[name].clone() for name in inspect.signature(step).parameters}


@cache
def _speech(conditioning: Conditioning) -> Tensor:
    return torch.tensor(condition(simulate_take(0, sentences=1).sound, conditioning).samples)


def _verify(model: onnx.ModelProto, inputs: Tensors, expected: Tensors) -> None:
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {name: each.numpy() for name, each in inputs.items()})
    for (name, tensor), result in zip(expected.items(), results, strict=True):
        right, found = (np.nan_to_num(e.astype(float), nan=-1) for e in (tensor.numpy(), result))
        most = _TOLERANCE * np.linalg.norm(right) + 1e-6
        if right.shape != found.shape or np.linalg.norm(right - found) > most:
            raise RunError(
                f"the exported graph does not give the model's {name}; install the versions of "
                "torch, onnx and onnxscript that constraints.txt names"
            )


def whole_graph(steps: Steps) -> onnx.ModelProto:
    """From `samples` to all that `predict` gives, in pieces so that memory stays small."""
    model = graph(steps, "prepare")
    outer = onnx.compose.add_prefix_graph(model.graph, "all/", rename_inputs=False)
    piece = onnx.compose.add_prefix_graph(graph(steps, "predict").graph, "piece/")
    ends = [helper.make_tensor_value_info(e, TensorProto.INT64, [1]) for e in ("first", "stop")]
    near = helper.make_node("Slice", ["all/features", "first", "stop"], ["piece/features"])
    rows = helper.make_tensor_value_info("piece/rows", TensorProto.FLOAT, [FRAMES_AT_ONCE])
    results = [helper.make_tensor_value_info(e.name, TensorProto.FLOAT, None) for e in piece.output]
    body = helper.make_graph(
        [near, *piece.node], "piece", [rows, *ends], results, piece.initializer
    )
    shape = steps.run.target.shape
    shapes = {"frames": shape, "sharp": shape, "widths": (len(REGIONS),), "times": ()}
    scanned, gathered = ["all/rows", "all/first", "all/stop"], [f"all/{e}" for e in shapes][:-1]
    outer.node.append(helper.make_node("Scan", scanned, gathered, body=body, num_scan_inputs=3))
    del outer.output[:]
    outer.initializer.append(onnx.numpy_helper.from_array(np.array([0]), "zero"))
    for name, each in shapes.items():
        outer.initializer.append(
            onnx.numpy_helper.from_array(np.array([-1, *each]), f"{name}/shape")
        )
        outer.node.append(
            helper.make_node("Reshape", [f"all/{name}", f"{name}/shape"], [f"{name}/padded"])
        )
        outer.node.append(
            helper.make_node("Slice", [f"{name}/padded", "zero", "all/count"], [name])
        )
        kind = TensorProto.FLOAT if each else TensorProto.DOUBLE
        outer.output.append(helper.make_tensor_value_info(name, kind, ["frames", *each]))
    model.graph.CopyFrom(outer)
    facts = {"sample_rate": steps.conditioning.sample_rate, "regions": ", ".join(REGIONS)}
    facts |= {"fps": steps.run.target.fps, "columns": steps.run.target.columns}
    facts |= {"unit": steps.run.target.unit, "width_unit": steps.run.profile.width_unit}
    helper.set_model_props(model, {name: str(value) for name, value in facts.items()})
    return model
