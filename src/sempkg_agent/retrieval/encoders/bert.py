"""A BERT model's weights as an int8 graph of onnxruntime's fused operators, which spares users PyTorch.

The graph takes one unpadded sequence at a time. Quantisation then never depends on what else is in a batch.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
_INT8_RANGE = 63  # seven bits: processors without VNNI overflow on eight

Array = NDArray[Any]


def write_graph(config: Mapping[str, Any], weights: Mapping[str, Array], file: Path) -> None:
    """Write the graph from `ids` and `types`, of shape (1, length), to a cross-encoder's score or token vectors."""
    if config["model_type"] != "bert" or config["hidden_act"] != "gelu":
        raise ValueError("not a BERT model")
    graph = _Graph(weights, config["layer_norm_eps"], config["num_attention_heads"])
    hidden = graph.embeddings()
    layers, is_classifier = config["num_hidden_layers"], "classifier.weight" in weights
    for number in range(layers):
        hidden = graph.layer(f"encoder.layer.{number}", hidden, first_token_only=is_classifier and number == layers - 1)
    if is_classifier:
        hidden = graph.dense(graph.node("Tanh", graph.dense(hidden, "pooler.dense")), "classifier")
    onnx.save(graph.model(hidden), file)


def with_adapter(weights: Mapping[str, Array], adapter: Mapping[str, Array]) -> dict[str, Array]:
    """Return `weights` with a low-rank adapter (LoRA) merged in: `NAME.up @ NAME.down` is added to `NAME.weight`."""
    merged = {name.removeprefix("bert."): array for name, array in weights.items()}
    for layer in (name.removesuffix(".up") for name in adapter if name.endswith(".up")):
        up, down = (adapter[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
        merged[f"{layer}.weight"] = merged[f"{layer}.weight"] + up @ down
    return merged


class _Graph:
    def __init__(self, weights: Mapping[str, Array], epsilon: float, heads: int) -> None:
        self._weights = {name.removeprefix("bert."): array.astype(np.float32) for name, array in weights.items()}
        self._epsilon = epsilon
        self._heads = heads
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        """Add an operator on named values and constants, and return its output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def embeddings(self) -> str:
        tables = (self._weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type"))
        norm = self._parameters("embeddings.LayerNorm")
        output = self.node(
            "EmbedLayerNormalization", "ids", "types", *tables, *norm, domain=_FUSED, epsilon=self._epsilon
        )
        self._nodes[-1].output.append("unused_mask")  # the operator insists on having somewhere to put it
        return output

    def layer(self, name: str, hidden: str, *, first_token_only: bool) -> str:
        query, key, value = (self._quantised(hidden, f"{name}.attention.self.{x}") for x in ("query", "key", "value"))
        attended = self.node("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=self._heads)
        if first_token_only:  # nothing reads the other tokens after the last attention
            hidden, attended = (self.node("Gather", each, np.array([0]), axis=1) for each in (hidden, attended))
        hidden = self._residual(attended, hidden, f"{name}.attention.output")
        widened = self.node("Gelu", self._quantised(hidden, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._residual(widened, hidden, f"{name}.output")

    def dense(self, value: str, name: str) -> str:
        weight, bias = self._parameters(name)
        return self.node("Add", self.node("MatMul", value, weight.T), bias)

    def model(self, output: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "length"]) for name in ("ids", "types")]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )

    def _residual(self, value: str, skip: str, name: str) -> str:
        projected, norm = self._quantised(value, f"{name}.dense"), self._parameters(f"{name}.LayerNorm")
        return self.node("SkipLayerNormalization", projected, skip, *norm, domain=_FUSED, epsilon=self._epsilon)

    def _quantised(self, value: str, name: str) -> str:
        """A dense layer with int8 weights and one scale for each output."""
        weight, bias = self._parameters(name)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-8) / _INT8_RANGE
        return self.node(
            "DynamicQuantizeMatMul", value, np.round(weight.T / scale).astype(np.int8), scale, "", bias, domain=_FUSED
        )

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
