"""DINOv2's vision transformer as an ONNX graph, built from the publisher's weights.

The graph takes `patches` (n, 588) and their `positions` (n, 384), and gives `tokens`
(1 + n, 384), class token first. Taking positions as input lets one graph serve any aspect.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from cbir.lib.geometry import Floats

HEAD_WIDTH = 64
PATCH_PROJECTION = "patch_projection"


class GraphBuilder:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], name: str = "", **attributes: Any) -> str:
        name = name or f"{kind}_{len(self.nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def linear(self, x: str, layer: str, scale: Floats | float = 1.0, name: str = "") -> str:
        """A dense layer, with a constant scale on its output folded into the weights."""
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        product = self.op("MatMul", x, weight.reshape(len(weight), -1).T * scale, name=name)
        return self.op("Add", product, bias * scale)

    def norm(self, x: str, layer: str, name: str = "") -> str:
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        return self.op("LayerNormalization", x, weight, bias, epsilon=1e-6, name=name)

    def attention(self, x: str, layer: str) -> str:
        def heads(part: str, order: list[int], scale: float = 1.0) -> str:
            projected = self.linear(x, f"{layer}.{part}", scale)
            split = self.op("Reshape", projected, np.array([0, -1, HEAD_WIDTH], np.int64))
            return self.op("Transpose", split, perm=order)

        queries = heads("query", [1, 0, 2], HEAD_WIDTH**-0.5)
        shares = self.op("Softmax", self.op("MatMul", queries, heads("key", [1, 2, 0])))
        mixed = self.op("MatMul", shares, heads("value", [1, 0, 2]))
        by_token = self.op("Transpose", mixed, perm=[1, 0, 2])
        return self.op("Reshape", by_token, np.array([0, -1], np.int64))

    def block(self, x: str, layer: str) -> str:
        mixed = self.attention(self.norm(x, f"{layer}.norm1"), f"{layer}.attention.attention")
        scale = self.weights[f"{layer}.layer_scale1.lambda1"]
        x = self.op("Add", x, self.linear(mixed, f"{layer}.attention.output.dense", scale))
        hidden = self.op("Gelu", self.linear(self.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        scale = self.weights[f"{layer}.layer_scale2.lambda1"]
        return self.op("Add", x, self.linear(hidden, f"{layer}.mlp.fc2", scale))


def build_graph(weights: Mapping[str, Floats]) -> onnx.ModelProto:
    build = GraphBuilder(weights)
    class_token = (
        weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, 0]
    )
    x = build.linear("patches", "embeddings.patch_embeddings.projection", name=PATCH_PROJECTION)
    x = build.op("Concat", class_token, build.op("Add", x, "positions"), axis=0)
    for layer in range(sum(name.endswith(".norm1.weight") for name in weights)):
        x = build.block(x, f"encoder.layer.{layer}")
    build.norm(x, "layernorm", name="tokens")

    def matrix(name: str, rows: str, columns: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, columns])

    width = class_token.shape[1]
    patch_values = weights["embeddings.patch_embeddings.projection.weight"][0].size
    inputs = [matrix("patches", "n", patch_values), matrix("positions", "n", width)]
    outputs = [matrix("tokens", "n_and_class", width)]
    graph = helper.make_graph(build.nodes, "dinov2", inputs, outputs, build.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def position_grid(weights: Mapping[str, Floats]) -> Floats:
    """(side, side, 384): the position embeddings of the grid that the model was trained on."""
    positions = weights["embeddings.position_embeddings"][0, 1:]
    side = round(len(positions) ** 0.5)
    return positions.reshape(side, side, -1)
