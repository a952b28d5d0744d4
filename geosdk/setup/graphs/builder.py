"""The layers that the transformer graphs are made of, in fp32 or int8."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = Callable[[str], NDArray[np.float32]]
Branch = Callable[[], Sequence[str]]
Shape = Sequence[int | str]

OPSET = 17
IR_VERSION = 9
CONTRIB = "com.microsoft"
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "weights.bin"
# Seven bits: full-range u8s8 products saturate on AVX2, and a bundle may be copied to any machine.
WEIGHT_LIMIT = 63
# How much of an activation's range is moved into the weights (Xiao et al., "SmoothQuant").
SMOOTHING = 0.6
# So many of an MLP's hidden units, the widest, are left out of int8.
OUTLIERS = 32


class GraphBuilder:
    """Collects nodes and weights. ``peaks`` holds each layer's largest input by channel, for smoothing."""

    def __init__(self, weights: Weights, *, int8: bool, peaks: Mapping[str, NDArray[np.float32]] | None = None) -> None:
        self.weights = weights
        self.layer_inputs: dict[str, str] = {}
        self._int8 = int8
        self._peaks = peaks or {}
        self._numbers = count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: type, shape: Shape) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def switch(self, name: str) -> str:
        """A boolean input that is false unless it is given."""
        self._constants.append(numpy_helper.from_array(np.array(False), name))
        return self.input(name, np.bool_, [])

    def node(self, op: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        """Add a node, with arrays as constants, and return the name of its output."""
        return self.outputs(1, op, *inputs, domain=domain, **attributes)[0]

    def outputs(
        self, many: int, op: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any
    ) -> list[str]:
        """Add a node that has several outputs."""
        outputs = [f"{op}_{next(self._numbers)}" for _ in range(many)]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(op, names, outputs, domain=domain, **attributes))
        return outputs

    def either(self, switch: str, then: Branch, otherwise: Branch) -> list[str]:
        """Run only the nodes that one of the two functions adds. Each returns the same number of fp32 outputs."""
        outer, branches = self._nodes, {}
        for name, build in (("then_branch", then), ("else_branch", otherwise)):
            self._nodes = []
            outputs = _described([self.node("Identity", output) for output in build()])
            branches[name] = helper.make_graph(self._nodes, name, [], outputs)
        self._nodes = outer
        return self.outputs(len(outputs), "If", switch, domain="", **branches)

    def linear(self, x: str, *names: str, exact: bool = False) -> str:
        """Apply the named layers to ``x`` as one product, with their outputs side by side."""
        return self.affine(x, *self.layer(*names)) if exact else self.product(x, names[0], *self.layer(*names))

    def layer(self, *names: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The weight, as inputs by outputs, and the bias."""
        weight = np.concatenate([self.weights(f"{name}.weight") for name in names]).T
        return weight, np.concatenate([self.weights(f"{name}.bias") for name in names])

    def shift(self, name: str, weight: NDArray[np.float32]) -> NDArray[np.float32] | None:
        """What smoothing divides a layer's input by, if it is smoothed."""
        return smoothing(weight, self._peaks[name]) if self._int8 and name in self._peaks else None

    def outliers(self, name: str, channels: int) -> list[NDArray[np.intp]]:
        """The channels of a layer's input that are too wide for int8, and the others."""
        if not self._int8 or name not in self._peaks:
            return np.split(np.arange(channels), [0])
        return [np.sort(part) for part in np.split(np.argsort(-self._peaks[name], kind="stable"), [OUTLIERS])]

    def product(self, x: str, name: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        if not self._int8:
            self.layer_inputs[name] = x
            return self.affine(x, weight, bias)
        return self.node("DynamicQuantizeMatMul", x, *quantised(weight), "", bias, domain=CONTRIB)

    def affine(self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        return self.node("Add", self.node("MatMul", x, weight), bias)

    def layer_norm(self, x: str, name: str, epsilon: float) -> str:
        scale, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.node("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def self_attention(self, qkv: str, heads: int, mask: str = "", bias: str = "") -> str:
        """Fused attention over queries, keys and values that lie side by side. ``bias`` is added to its scores."""
        parts = self.outputs(3, "Split", qkv, axis=-1)
        return self.node("MultiHeadAttention", *parts, "", mask, *filter(None, [bias]), domain=CONTRIB, num_heads=heads)

    def save(self, folder: Path, outputs: Sequence[str]) -> Path:
        graph = helper.make_graph(self._nodes, "model", self._inputs, _described(outputs), self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(CONTRIB, 1)]
        return save_graph(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION), folder)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def smoothing(weight: NDArray[np.float32], peaks: NDArray[np.float32]) -> NDArray[np.float32]:
    """By input channel: the factor that divides the input and multiplies the weights."""
    peaks = np.maximum(peaks.astype(np.float32), 1e-3)
    return np.asarray(peaks**SMOOTHING / np.maximum(np.abs(weight).max(axis=1), 1e-5) ** (1 - SMOOTHING))


def quantised(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The codes, and a scale for each output."""
    scale = np.maximum(np.abs(weight).max(axis=0), 1e-8) / WEIGHT_LIMIT
    return np.round(weight / scale).astype(np.int8), scale


def save_graph(model: onnx.ModelProto, folder: Path) -> Path:
    """Write the graph with its weights in a file apart, which ONNX Runtime maps instead of copying."""
    (folder / WEIGHTS_FILE).unlink(missing_ok=True)  # onnx would append to it
    onnx.save(model, folder / GRAPH_FILE, save_as_external_data=True, location=WEIGHTS_FILE)
    # onnx makes the file private to its owner, and a bundle is often read by another user.
    (folder / WEIGHTS_FILE).chmod((folder / GRAPH_FILE).stat().st_mode)
    return folder / GRAPH_FILE


def _described(outputs: Sequence[str]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
