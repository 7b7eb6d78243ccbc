"""A BERT encoder as an ONNX graph with int8 weights, made from its float32 weights.

Making it takes a fraction of the time that importing torch does.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from commtopic.arrays import Floats

# The sums of 8-bit products overflow on processors without VNNI, so weights keep to 7 bits.
_MAX_WEIGHT = 63
_EPSILON = 1e-12
_FUSED = "com.microsoft"


def quantized_bert(weights: Mapping[str, Floats], n_layers: int, n_heads: int) -> bytes:
    """The model from `pieces`, one text's 1 × tokens × width input embeddings, to its `states`."""
    graph = _Graph(weights)
    places = weights["embeddings.position_embeddings.weight"]
    places = places + weights["embeddings.token_type_embeddings.weight"][0]
    length = graph.add("Shape", "pieces", start=1, end=2)
    used = graph.add("Slice", places[None], np.array([0]), length, np.array([1]))
    states = graph.normalised("embeddings", "pieces", used)
    for layer in (f"encoder.layer.{n}" for n in range(n_layers)):
        inputs = [
            graph.dense(f"{layer}.attention.self.{part}", states)
            for part in ("query", "key", "value")
        ]
        heads = graph.add("MultiHeadAttention", *inputs, domain=_FUSED, num_heads=n_heads)
        attended = graph.dense(f"{layer}.attention.output.dense", heads)
        states = graph.normalised(f"{layer}.attention.output", attended, states)
        hidden = graph.dense(f"{layer}.intermediate.dense", states)
        output = graph.dense(f"{layer}.output.dense", graph.add("Gelu", hidden, domain=_FUSED))
        states = graph.normalised(f"{layer}.output", output, states)
    return graph.serialised(states)


class _Graph:
    """Each method adds a node, and returns the name of its output."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node {len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def dense(self, layer: str, states: str) -> str:
        matrix, bias = self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]
        scales = abs(matrix).max(axis=1) / _MAX_WEIGHT
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8).T
        return self.add("DynamicQuantizeMatMul", states, rounded, scales, "", bias, domain=_FUSED)

    def normalised(self, layer: str, one: str, other: str) -> str:
        """Layer normalisation of a sum."""
        scale, bias = (self._weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total = self.add("Add", one, other)
        return self.add("LayerNormalization", total, scale, bias, epsilon=_EPSILON)

    def serialised(self, output: str) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", "width"])]
            for name in ("pieces", output)
        ]
        graph = helper.make_graph(self._nodes, "bert", ends[0], ends[1], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def _constant(self, value: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant {len(self._constants)}"))
        return self._constants[-1].name
