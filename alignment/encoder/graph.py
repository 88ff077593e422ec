"""Turns a BERT-style model's weights into an ONNX graph that is quick on short names.

Three things make it faster than a plain export. Tokens are packed, so no work goes into
padding. The last layer of a CLS-pooled model computes one token. And matrix products are int8
with a scale for each token: one scale for a whole batch, the usual way, spoils the vectors and
makes a name's vector depend on its neighbours in the batch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

Weights = Callable[[str], np.ndarray]

_CONTRIB = "com.microsoft"
_STEP, _MIDDLE = np.float32(1 / 127), np.uint8(128)


def build_graph(
    weights: Weights,
    config: dict[str, Any],
    cls_only: bool,
    int8: bool,
    head: dict[str, np.ndarray],
    markers: np.ndarray | None,
) -> ModelProto:
    """Return a graph from token embeddings to texts' vectors, through any layers in `head`.

    Inputs: `tokens` [all tokens, width]; `grid` [texts, longest], each text's rows in `tokens`;
    `mask`, 1 where `grid` is not padding; `cells`, each row's place in the flattened `grid`; and
    `firsts`, each text's first row. A second output has every token's state two thirds of the
    way up, where it says most about the word itself.

    With a student's `markers`, `tokens` lacks [CLS] and [SEP]. The early layers find them in two
    more rows, by `early_grid` and `early_cells`; then `spread` gives each text its own [CLS].
    """
    graph = _Builder(weights, config["layer_norm_eps"], int8)
    width, layers = config["hidden_size"], config["num_hidden_layers"]
    head_size = width // config["num_attention_heads"]
    early = 0 if markers is None else len(markers) - 1
    state = middle = graph.norm("tokens", "embeddings.LayerNorm")
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        marker_states, stage = None, ""
        if markers is not None and number < early:
            marker_states, stage = markers[number], "early_"
        elif markers is not None and number == early:
            state = graph.op("Gather", graph.op("Concat", state, markers[early], axis=0), "spread")
        mixed = graph.attention(state, f"{layer}.attention.self", head_size, marker_states, stage)
        if cls_only and number == layers - 1:
            mixed, state = graph.op("Gather", mixed, "firsts"), graph.op("Gather", state, "firsts")
        state = graph.residual(state, mixed, f"{layer}.attention.output")
        wide = graph.linear(graph.rounded(state), f"{layer}.intermediate.dense")
        state = graph.residual(state, graph.op("Gelu", wide, domain=_CONTRIB), f"{layer}.output")
        if number == 2 * layers // 3 - 1:
            middle = state
    if not cls_only:
        state = graph.mean(state)
    if "linear.weight" in head:
        dense = graph.op("Gemm", state, head["linear.weight"], head["linear.bias"], transB=1)
        state = graph.op("Tanh", dense)
    if "basis" in head:
        state = graph.op("MatMul", state, head["basis"])
    declare = helper.make_tensor_value_info
    inputs = [
        declare("tokens", TensorProto.FLOAT, [None, width]),
        declare("mask", TensorProto.INT32, [None, None]),
        *(declare(name, TensorProto.INT64, [None, None]) for name in ("grid", "early_grid")),
        *(
            declare(name, TensorProto.INT64, [None])
            for name in ("cells", "early_cells", "spread", "firsts")
        ),
    ]
    outputs = [declare(name, TensorProto.FLOAT, [None, None]) for name in (state, middle)]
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


class _Rows(NamedTuple):
    """What a matrix product takes: bytes with a scale for each row, or plain floats."""

    values: str
    scales: str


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

    def attention(
        self, state: str, name: str, head_size: int, markers: np.ndarray | None, stage: str
    ) -> str:
        rows, sides = self.rounded(state), []
        for part in (f"{name}.{side}" for side in ("query", "key", "value")):
            side, bias = self.linear(rows, part), self.weights(f"{part}.bias")
            if markers is not None:
                fixed = markers @ self.weights(f"{part}.weight").T + bias
                side = self.op("Concat", side, fixed, axis=0)
            sides.append(self.op("Gather", side, f"{stage}grid"))
        heads = len(bias) // head_size
        mixed = self.op("MultiHeadAttention", *sides, "", "mask", domain=_CONTRIB, num_heads=heads)
        flat = self.op("Reshape", mixed, np.array([-1, len(bias)]))
        return self.op("Gather", flat, f"{stage}cells")

    def mean(self, state: str) -> str:
        across = np.array([1])
        counted = self.op("Unsqueeze", self.op("Cast", "mask", to=TensorProto.FLOAT), across + 1)
        states = self.op("Mul", self.op("Gather", state, "grid"), counted)
        sums = [self.op("ReduceSum", value, across, keepdims=0) for value in (states, counted)]
        return self.op("Div", *sums)

    def norm(self, value: str, name: str) -> str:
        scale, shift = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", value, scale, shift, epsilon=self.epsilon)

    def residual(self, state: str, update: str, name: str) -> str:
        total = self.op("Add", state, self.linear(self.rounded(update), f"{name}.dense"))
        return self.norm(total, f"{name}.LayerNorm")

    def rounded(self, value: str) -> _Rows:
        if not self.int8:
            return _Rows(value, "")
        across = np.array([1])
        lowest = self.op("Neg", self.op("ReduceMin", value, across))
        largest = self.op("Max", self.op("ReduceMax", value, across), lowest, np.float32(1e-12))
        scaled = self.op("Mul", value, self.op("Reciprocal", largest))
        return _Rows(self.op("QuantizeLinear", scaled, _STEP, _MIDDLE), largest)

    def linear(self, rows: _Rows, name: str) -> str:
        matrix, bias = self.weights(f"{name}.weight").T, self.weights(f"{name}.bias")
        if not self.int8:
            return self.op("Add", self.op("MatMul", rows.values, matrix), bias)
        column_scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        columns = np.round(matrix / column_scale).astype(np.int8)
        inputs = rows.values, columns, _STEP, column_scale, _MIDDLE
        product = self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)
        return self.op("Add", self.op("Mul", product, rows.scales), bias)

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
