"""SigLIP 2's two towers as ONNX graphs, built from the publisher's weights.

The image graph takes `patches` (196, 768) and `log_masks` (m, 196), and gives a vector a mask.
The text graph takes the `tokens`' embeddings (64, 768), and gives one vector.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper

from cbir.lib.geometry import Floats
from cbir.regions.features.siglip.encoders import GRID, TOKENS, WIDTH
from cbir.regions.features.vit_graph import HEAD_WIDTH, GraphBuilder

LAYERS = 12
FLOAT_IMAGE_LAYERS = 2
"""Rounding in these first layers would do as much harm as in the other ten together."""
_CONTRIB = "com.microsoft"


class _Tower(GraphBuilder):
    def int8_linear(self, x: str, layer: str, scale: float = 1.0) -> str:
        """Each token is scaled on its own: a few are so large that one scale would erase the rest.

        Seven-bit weights leave room in the sums without VNNI.
        """
        weight, bias = (self.weights[f"{layer}.{part}"] * scale for part in ("weight", "bias"))
        steps = np.abs(weight).max(axis=1) / 63
        rounded = np.rint(weight.T / steps).astype(np.int8)
        peaks = self.op("ReduceMax", self.op("Abs", x), np.array([1], np.int64))
        levelled = self.op("Div", x, peaks)
        product = self.op("DynamicQuantizeMatMul", levelled, rounded, steps, domain=_CONTRIB)
        return self.op("Add", self.op("Mul", product, peaks), bias)

    def dense(self, x: str, layer: str, int8: bool, scale: float = 1.0) -> str:
        return self.int8_linear(x, layer, scale) if int8 else self.linear(x, layer, scale)

    def heads(self, x: str, order: list[int]) -> str:
        split = self.op("Reshape", x, np.array([0, -1, HEAD_WIDTH], np.int64))
        return self.op("Transpose", split, perm=order)

    def mix(self, logits: str, values: str) -> str:
        mixed = self.op("MatMul", self.op("Softmax", logits), self.heads(values, [1, 0, 2]))
        by_token = self.op("Transpose", mixed, perm=[1, 0, 2])
        return self.op("Reshape", by_token, np.array([0, -1], np.int64))

    def add_mlp(self, x: str, norm: str, layer: str, int8: bool) -> str:
        hidden = self.dense(self.norm(x, norm), f"{layer}.fc1", int8)
        active = self.op("Gelu", hidden, approximate="tanh")
        return self.op("Add", x, self.dense(active, f"{layer}.fc2", int8))

    def layers(self, x: str, tower: str, int8_from: int) -> str:
        for number in range(LAYERS):
            layer, int8 = f"{tower}.encoder.layers.{number}", number >= int8_from
            normed = self.norm(x, f"{layer}.layer_norm1")
            queries = self.dense(normed, f"{layer}.self_attn.q_proj", int8, HEAD_WIDTH**-0.5)
            keys, values = (self.dense(normed, f"{layer}.self_attn.{p}_proj", int8) for p in "kv")
            logits = self.op("MatMul", self.heads(queries, [1, 0, 2]), self.heads(keys, [1, 2, 0]))
            mixed = self.dense(self.mix(logits, values), f"{layer}.self_attn.out_proj", int8)
            x = self.add_mlp(self.op("Add", x, mixed), f"{layer}.layer_norm2", f"{layer}.mlp", int8)
        return x

    def pool(self, tokens: str, head: str) -> str:
        """The head's one learned query, asked once a mask with the mask's logarithm added."""
        weights = np.split(self.weights[f"{head}.attention.in_proj_weight"], 3)
        biases = np.split(self.weights[f"{head}.attention.in_proj_bias"], 3)
        query = weights[0] @ self.weights[f"{head}.probe"].ravel() + biases[0]
        keys, values = (
            self.op("Add", self.op("MatMul", tokens, weights[i].T), biases[i]) for i in (1, 2)
        )
        by_head = query.reshape(-1, 1, HEAD_WIDTH) * HEAD_WIDTH**-0.5
        logits = self.op(
            "Add", self.op("MatMul", by_head, self.heads(keys, [1, 2, 0])), "log_masks"
        )
        pooled = self.linear(self.mix(logits, values), f"{head}.attention.out_proj")
        return self.add_mlp(pooled, f"{head}.layernorm", f"{head}.mlp", int8=False)

    def model(self, inputs: dict[str, list[int | str]], output: str) -> onnx.ModelProto:
        given = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()]
        made = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["m", WIDTH])]
        graph = helper.make_graph(self.nodes, "siglip2", given, made, self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def image_graph(weights: Mapping[str, Floats], int8: bool) -> onnx.ModelProto:
    build = _Tower(weights)
    x = build.linear("patches", "vision_model.embeddings.patch_embedding")
    x = build.op("Add", x, weights["vision_model.embeddings.position_embedding.weight"])
    x = build.layers(x, "vision_model", FLOAT_IMAGE_LAYERS if int8 else LAYERS)
    vectors = build.pool(build.norm(x, "vision_model.post_layernorm"), "vision_model.head")
    return build.model({"patches": [GRID**2, WIDTH], "log_masks": ["m", GRID**2]}, vectors)


def text_graph(weights: Mapping[str, Floats], int8: bool) -> onnx.ModelProto:
    build = _Tower(weights)
    x = build.op("Add", "tokens", weights["text_model.embeddings.position_embedding.weight"])
    x = build.layers(x, "text_model", 0 if int8 else LAYERS)
    last = build.op("Gather", x, np.array([TOKENS - 1], np.int64))
    vector = build.linear(build.norm(last, "text_model.final_layer_norm"), "text_model.head")
    return build.model({"tokens": [TOKENS, WIDTH]}, vector)
