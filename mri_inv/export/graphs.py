"""ONNX graphs of a run's `Steps`."""

import inspect
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper
from onnx_ir.passes import common
from onnxscript.optimizer import fold_constants
from torch import Tensor, nn

from mri_inv.core.errors import RunError
from mri_inv.export.steps import Steps, Tensors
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
    fold_constants(program.model, onnx_shape_inference=True)
    common.RemoveUnusedNodesPass()(program.model)
    common.CommonSubexpressionEliminationPass()(program.model)
    common.ClearMetadataAndDocStringPass()(program.model)  # Torch notes its source files' paths.
    model = _optimised(program.model_proto)
    _verify(model, tried, expected)
    return model


def _optimised(model: onnx.ModelProto) -> onnx.ModelProto:
    """In the ways that suit any processor and runtime, which spares a page that work."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "model.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        model = onnx.load(options.optimized_model_filepath)
    del model.graph.value_info[:], model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", _OPSET))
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
