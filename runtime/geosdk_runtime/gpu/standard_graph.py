"""Rewriting a graph that was tuned for the CPU into standard float operators.

The int8 products have no GPU kernel. TensorRT reads none of ONNX Runtime's fused operators, and would cut the graph
at each into pieces whose inputs have no shape profile. The weights stay as they are: ONNX Runtime folds the new casts.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from geosdk_runtime.onnx.graph import graphs_in

# `CastLike`, which lets one rewrite serve fp32 and fp16 graphs, came with this one.
MIN_OPSET = 15
# What the fused attention adds to a padded key's score. It is within fp16's range.
MASKED_SCORE = -10_000.0


def standardised(original: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that computes the same, with its switches off and its activations no longer rounded to int8."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    if any(not opset.domain and opset.version < MIN_OPSET for opset in model.opset_import):
        return model
    _pin_switches(model.graph)
    nodes = _Nodes()
    _cast_bytes_first(model.graph, nodes)
    for graph in graphs_in(model.graph):
        for node in graph.node:
            rewrite = _REWRITES.get(node.op_type) if node.domain == "com.microsoft" else None
            if rewrite and (result := rewrite(nodes, node)):
                nodes.made.append(helper.make_node("Identity", [result], node.output))
            else:
                nodes.made.append(node)
        nodes.move_to(graph)
    return model


class _Nodes:
    def __init__(self) -> None:
        self.made: list[onnx.NodeProto] = []
        self._numbers = count()

    def __call__(self, op: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [
            value if isinstance(value, str) else self("Constant", value=numpy_helper.from_array(value))
            for value in inputs
        ]
        output = f"standard_{op}_{next(self._numbers)}"
        self.made.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def number(self, value: float, like: str) -> str:
        return self("CastLike", np.array(value, np.float32), like)

    def move_to(self, graph: onnx.GraphProto) -> None:
        copied, self.made = onnx.GraphProto(node=self.made), []
        del graph.node[:]
        graph.node.extend(copied.node)


def _pin_switches(graph: onnx.GraphProto) -> None:
    """As constants they let ONNX Runtime drop the unused branches, whose shapes TensorRT could not reconcile."""
    switches = {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.BOOL}
    for port in [port for port in graph.input if port.name in switches]:
        graph.input.remove(port)


def _cast_bytes_first(graph: onnx.GraphProto, nodes: _Nodes) -> None:
    """TensorRT can do nothing with bytes but cast them, so pixels and word tables are cast before they are moved."""
    narrow = TensorProto.INT8, TensorProto.UINT8
    sources = [port.name for port in graph.input if port.type.tensor_type.elem_type in narrow]
    sources += [tensor.name for tensor in graph.initializer if tensor.data_type in narrow]
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    for source in sources:
        chain = [source]
        while len(following := readers[chain[-1]]) == 1 and _moves(following[0], chain[-1]):
            chain.append(following[0].output[0])
        if len(chain) > 1 and [node.op_type for node in following] == ["Cast"]:
            to = next(attribute.i for attribute in following[0].attribute if attribute.name == "to")
            readers[source][0].input[0] = nodes("Cast", source, to=to)
            for stale in [value for value in graph.value_info if value.name in chain[1:]]:
                graph.value_info.remove(stale)
    nodes.made.extend(graph.node)
    nodes.move_to(graph)


def _moves(node: onnx.NodeProto, name: str) -> bool:
    return node.op_type in ("Gather", "Reshape", "Transpose", "Unsqueeze") and node.input[0] == name


def _padded(node: onnx.NodeProto, length: int) -> list[str]:
    return [*node.input, *[""] * length][:length]


def _product(nodes: _Nodes, node: onnx.NodeProto) -> str:
    x, quantised, scale, zero, bias = _padded(node, 5)
    weight = nodes("Cast", quantised, to=TensorProto.FLOAT)
    if zero:
        weight = nodes("Sub", weight, nodes("Cast", zero, to=TensorProto.FLOAT))
    product = nodes("MatMul", x, nodes("Mul", weight, scale))
    return nodes("Add", product, bias) if bias else product


def _attention(nodes: _Nodes, node: onnx.NodeProto) -> str | None:
    query, key, value, packed_bias, mask, bias = _padded(node, 6)
    is_plain = [attribute.name for attribute in node.attribute] == ["num_heads"] and len(node.output) == 1
    if not (is_plain and key and value) or packed_bias or any(node.input[6:]):
        return None

    def by_head(x: str, *order: int) -> str:
        return nodes("Transpose", nodes("Reshape", x, np.array([0, 0, node.attribute[0].i, -1])), perm=order)

    query = by_head(query, 0, 2, 1, 3)
    root = nodes("Sqrt", nodes("Cast", nodes("Shape", query, start=3), to=TensorProto.FLOAT))
    # Scaled before the product, which could overflow fp16.
    scores = nodes("MatMul", nodes("Div", query, nodes("CastLike", root, query)), by_head(key, 0, 2, 3, 1))
    if bias:
        scores = nodes("Add", scores, bias)
    if mask:
        kept = nodes("Unsqueeze", nodes("CastLike", mask, query), np.array([1, 2]))
        padding = nodes("Sub", nodes.number(1, query), kept)
        scores = nodes("Add", scores, nodes("Mul", padding, nodes.number(MASKED_SCORE, query)))
    mixed = nodes("MatMul", nodes("Softmax", scores, axis=-1), by_head(value, 0, 2, 1, 3))
    return nodes("Reshape", nodes("Transpose", mixed, perm=(0, 2, 1, 3)), np.array([0, 0, -1]))


def _gelu(nodes: _Nodes, node: onnx.NodeProto) -> str:
    x = node.input[0]
    return _gated(nodes, x, nodes("Erf", nodes("Mul", x, nodes.number(0.5**0.5, x))))


def _tanh_gelu(nodes: _Nodes, node: onnx.NodeProto) -> str:
    x, bias = _padded(node, 2)
    x = nodes("Add", x, bias) if bias else x
    factor = nodes("Add", nodes("Mul", nodes("Mul", x, nodes.number(0.044715, x)), x), nodes.number(1, x))
    return _gated(nodes, x, nodes("Tanh", nodes("Mul", nodes("Mul", x, nodes.number((2 / np.pi) ** 0.5, x)), factor)))


def _gated(nodes: _Nodes, x: str, gate: str) -> str:
    return nodes("Mul", nodes("Mul", x, nodes.number(0.5, x)), nodes("Add", gate, nodes.number(1, x)))


_REWRITES: dict[str, Callable[[_Nodes, onnx.NodeProto], str | None]] = {
    "DynamicQuantizeMatMul": _product,
    "MultiHeadAttention": _attention,
    "Gelu": _gelu,
    "FastGelu": _tanh_gelu,
}
