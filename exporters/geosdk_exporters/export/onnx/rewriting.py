"""Replacing nodes of a traced graph."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from geosdk.setup.graphs.builder import CONTRIB, save_graph

PRODUCTS = ("MatMul", "Gemm", "Conv")
# A smaller table is not worth a cast.
MIN_TABLE_VALUES = 4096


class Rewriter:
    """The graph is changed in place, as protobuf cannot copy more than 2 GB."""

    def __init__(self, traced: Path) -> None:
        self._model = onnx.load(traced)
        self.graph = self._model.graph
        self._weights = {tensor.name: tensor for tensor in self.graph.initializer}
        for node in self.graph.node:  # PyTorch writes equal weights once, and the others as aliases
            if node.op_type == "Identity" and node.input[0] in self._weights:
                self._weights[node.output[0]] = self._weights[node.input[0]]
        self._numbers = count()
        self._nodes = list(self.graph.node)

    def weight(self, name: str) -> NDArray[np.float32] | None:
        """``None`` if it is computed, or is not fp32."""
        tensor = self._weights.get(name)
        return numpy_helper.to_array(tensor) if tensor and tensor.data_type == onnx.TensorProto.FLOAT else None

    def constant(self, array: NDArray[Any]) -> str:
        name = f"rewritten_{next(self._numbers)}"
        self.graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def node(self, op: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        """Add a node, with arrays as constants, and return the name of its output."""
        names, output = (
            [value if isinstance(value, str) else self.constant(value) for value in inputs],
            next(self._numbers),
        )
        self._nodes.append(helper.make_node(op, names, [f"rewritten_{output}"], domain=domain, **attributes))
        return f"rewritten_{output}"

    def rewrite(self, replacement: Callable[[onnx.NodeProto], str | None]) -> None:
        """``replacement`` adds the nodes that stand for one, and returns the last one's output; ``None`` keeps it."""
        nodes, self._nodes = self._nodes, []
        for node in nodes:
            if replacement(node) is None:
                self._nodes.append(node)
            else:
                self._nodes[-1].output[0] = node.output[0]

    def save(self, folder: Path) -> Path:
        """Without what no output needs any more."""
        needed, kept = {port.name for port in self.graph.output}, []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                kept.append(onnx.NodeProto.FromString(node.SerializeToString()))
                needed.update(_reads(node))
        del self.graph.node[:]
        self.graph.node.extend(reversed(kept))
        for index in reversed(range(len(self.graph.initializer))):
            if self.graph.initializer[index].name not in needed:
                del self.graph.initializer[index]
        if any(node.domain == CONTRIB for node in kept):
            self._model.opset_import.append(helper.make_opsetid(CONTRIB, 1))
        return save_graph(self._model, folder)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _reads(node: onnx.NodeProto) -> list[str]:
    """A branch reads from the graph around it."""
    inner = (name for attribute in node.attribute for child in attribute.g.node for name in _reads(child))
    return [*node.input, *inner]


def write_fp16(traced: Path, folder: Path) -> Path:
    graph = Rewriter(traced)

    def half(name: str) -> str:
        weight = graph.weight(name)
        if weight is None:
            return graph.node("Cast", name, to=onnx.TensorProto.FLOAT16)
        return graph.constant(weight.astype(np.float16))

    def halved(node: onnx.NodeProto) -> str | None:
        if node.op_type not in PRODUCTS:
            return halved_table(graph, node)
        product = graph.node(node.op_type, *map(half, node.input), **attributes_of(node))
        return graph.node("Cast", product, to=onnx.TensorProto.FLOAT)

    graph.rewrite(halved)
    return graph.save(folder)


def halved_table(graph: Rewriter, node: onnx.NodeProto) -> str | None:
    """A look-up in a table of embeddings, which is half of a text model."""
    table = graph.weight(node.input[0]) if node.op_type == "Gather" else None
    if table is None or table.size < MIN_TABLE_VALUES:
        return None
    rows = graph.node("Gather", table.astype(np.float16), node.input[1], **attributes_of(node))
    return graph.node("Cast", rows, to=onnx.TensorProto.FLOAT)
