"""Turns a BERT-style model's weights into an ONNX graph that is quick on short names.

Three things make it faster than a plain export. Tokens are packed, so no work goes into
padding. The last layer of a CLS-pooled model computes one token. And matrix products are int8
with a scale for each token: one scale for a whole batch, the usual way, spoils the vectors and
makes a name's vector depend on its neighbours in the batch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

Weights = Callable[[str], np.ndarray]

_CONTRIB = "com.microsoft"


def build_graph(weights: Weights, config: dict[str, Any], cls_only: bool, int8: bool) -> ModelProto:
    """Return a graph from token embeddings to final states (first tokens alone if `cls_only`).

    Inputs: `tokens` [all tokens, width]; `grid` [texts, longest], each text's rows in `tokens`;
    `mask`, 1 where `grid` is not padding; `cells`, the places of those 1s, flattened; and
    `firsts`, each text's first row. A second output has every token's state two thirds of the
    way up, where it says most about the word itself.
    """
    graph = _Builder(weights, config["layer_norm_eps"], int8)
    width, layers = config["hidden_size"], config["num_hidden_layers"]
    state = middle = graph.norm("tokens", "embeddings.LayerNorm")
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        padded = graph.op("Gather", graph.linear(state, *parts), "grid")
        mixed = graph.op(
            "MultiHeadAttention",
            *graph.split_in_three(padded),
            "",
            "mask",
            domain=_CONTRIB,
            num_heads=config["num_attention_heads"],
        )
        mixed = graph.op("Gather", graph.op("Reshape", mixed, np.array([-1, width])), "cells")
        if cls_only and number == layers - 1:
            mixed, state = graph.op("Gather", mixed, "firsts"), graph.op("Gather", state, "firsts")
        state = graph.residual(state, mixed, f"{layer}.attention.output")
        wide = graph.op("Gelu", graph.linear(state, f"{layer}.intermediate.dense"), domain=_CONTRIB)
        state = graph.residual(state, wide, f"{layer}.output")
        if number == 2 * layers // 3 - 1:
            middle = state
    declare = helper.make_tensor_value_info
    inputs = [
        declare("tokens", TensorProto.FLOAT, ["tokens", width]),
        declare("grid", TensorProto.INT64, ["texts", "longest"]),
        declare("mask", TensorProto.INT32, ["texts", "longest"]),
        declare("cells", TensorProto.INT64, ["tokens"]),
        declare("firsts", TensorProto.INT64, ["texts"]),
    ]
    outputs = [declare(name, TensorProto.FLOAT, [None, width]) for name in (state, middle)]
    return _model(helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants))


def build_overflow_probe() -> ModelProto:
    """Return a graph that multiplies `row`, 64 bytes, by a column of 127s."""
    column = numpy_helper.from_array(np.full((64, 16), 127, np.int8), "column")
    node = helper.make_node("MatMulInteger", ["row", "column"], ["product"])
    row = helper.make_tensor_value_info("row", TensorProto.UINT8, [1, 64])
    product = helper.make_tensor_value_info("product", TensorProto.INT32, [1, 16])
    return _model(helper.make_graph([node], "probe", [row], [product], [column]))


def _model(graph: GraphProto) -> ModelProto:
    return helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=9,
    )


class _Builder:
    def __init__(self, weights: Weights, epsilon: float, int8: bool) -> None:
        self.weights, self.epsilon, self.int8 = weights, epsilon, int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        names = [self._named(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def split_in_three(self, value: str) -> list[str]:
        outputs = [f"{value}_{part}" for part in range(3)]
        self.nodes.append(helper.make_node("Split", [value], outputs, axis=2, num_outputs=3))
        return outputs

    def norm(self, value: str, name: str) -> str:
        scale, shift = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", value, scale, shift, epsilon=self.epsilon)

    def residual(self, state: str, update: str, name: str) -> str:
        total = self.op("Add", state, self.linear(update, f"{name}.dense"))
        return self.norm(total, f"{name}.LayerNorm")

    def linear(self, value: str, *names: str) -> str:
        matrix = np.concatenate([self.weights(f"{name}.weight") for name in names]).T
        bias = np.concatenate([self.weights(f"{name}.bias") for name in names])
        if not self.int8:
            return self.op("Add", self.op("MatMul", value, matrix), bias)
        column_scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        columns = np.round(matrix / column_scale).astype(np.int8)
        across = np.array([1])
        lowest = self.op("Neg", self.op("ReduceMin", value, across))
        largest = self.op("Max", self.op("ReduceMax", value, across), lowest, np.float32(1e-12))
        step, middle = np.float32(1 / 127), np.uint8(128)
        rows = self.op("QuantizeLinear", self.op("Div", value, largest), step, middle)
        product = self.op(
            "MatMulIntegerToFloat", rows, columns, step, column_scale, middle, domain=_CONTRIB
        )
        return self.op("Add", self.op("Mul", product, largest), bias)

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
