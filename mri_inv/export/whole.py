"""One graph from samples to frames. It draws them in pieces, so that its memory stays small."""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.compose import add_prefix_graph
from onnx.helper import make_node, make_tensor_value_info

from mri_inv.evaluation.regions import REGIONS
from mri_inv.export.graphs import graph
from mri_inv.export.steps import FRAMES_AT_ONCE, Steps


def whole_graph(steps: Steps) -> onnx.ModelProto:
    """`prepare`, and then `predict` for each piece."""
    target, model = steps.run.target, graph(steps, "prepare")
    shapes = {"frames": target.shape, "sharp": target.shape, "widths": (len(REGIONS),)}
    whole = add_prefix_graph(model.graph, "all/", rename_inputs=False)
    scanned, gathered = ["all/rows", "all/first", "all/stop"], [f"all/{name}" for name in shapes]
    body = _piece(steps, shapes)
    whole.node.append(make_node("Scan", scanned, gathered, body=body, num_scan_inputs=len(scanned)))
    whole.initializer.append(numpy_helper.from_array(np.array([0]), "start"))
    del whole.output[:]
    for name, shape in (shapes | {"times": ()}).items():
        sizes, padded, kind = f"{name}/shape", f"{name}/padded", TensorProto.FLOAT
        whole.initializer.append(numpy_helper.from_array(np.array([-1, *shape]), sizes))
        whole.node.append(make_node("Reshape", [f"all/{name}", sizes], [padded]))
        whole.node.append(make_node("Slice", [padded, "start", "all/count"], [name]))
        kind = kind if shape else TensorProto.DOUBLE
        whole.output.append(make_tensor_value_info(name, kind, ["frames", *shape]))
    model.graph.CopyFrom(whole)
    facts = {
        "sample_rate": steps.conditioning.sample_rate,
        "fps": target.fps,
        "columns": target.columns,
        "unit": target.unit,
        "regions": ", ".join(REGIONS),
        "width_unit": steps.run.profile.width_unit,
    }
    helper.set_model_props(model, {name: str(value) for name, value in facts.items()})
    return model


def _piece(steps: Steps, shapes: dict[str, tuple[int, ...]]) -> onnx.GraphProto:
    predict = add_prefix_graph(graph(steps, "predict").graph, "piece/")
    near = make_node("Slice", ["all/features", "first", "stop"], ["piece/features"])
    inputs = [
        make_tensor_value_info("piece/rows", TensorProto.FLOAT, [FRAMES_AT_ONCE]),
        *(make_tensor_value_info(name, TensorProto.INT64, [1]) for name in ("first", "stop")),
    ]
    outputs = [
        make_tensor_value_info(
            f"piece/{name}", TensorProto.FLOAT, [FRAMES_AT_ONCE, math.prod(each)]
        )
        for name, each in shapes.items()
    ]
    return helper.make_graph([near, *predict.node], "piece", inputs, outputs, predict.initializer)
