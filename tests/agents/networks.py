"""Small ONNX files, made without torch."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def linear(path, game, *, rows="n", last=None, scale=1, inputs=(), outputs=(), **saving):
    """Saves observations @ weights, and then any `last` operator. Returns the weights."""
    weights = np.random.default_rng(0).normal(size=(game.observation_size, game.num_actions)).astype("f")
    weights *= scale

    def value(name, width):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [rows, width])

    nodes = [
        helper.make_node("MatMul", ["seen", "weights"], ["product"]),
        *(helper.make_node(last or "Identity", ["product"], [name]) for name in outputs or ["out"]),
    ]
    graph = helper.make_graph(
        nodes,
        "linear",
        [value("seen", game.observation_size), *(value(name, game.num_actions) for name in inputs)],
        [value(name, game.num_actions) for name in outputs or ["out"]],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path, **saving
    )
    return weights
