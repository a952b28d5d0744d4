"""What an ONNX file says about itself: its inputs, its operators and where its weights lie."""

from collections.abc import Iterator
from pathlib import Path

import onnx

from geosdk_runtime.onnx.inference import unloadable

# Integer arithmetic, which a GPU provider hands back to the CPU a node at a time.
INT8_OPERATORS = frozenset(
    {"ConvInteger", "DynamicQuantizeLinear", "DynamicQuantizeMatMul", "MatMulInteger", "MatMulIntegerToFloat"}
    | {"DynamicQuantizeLSTM", "QAttention", "QGemm", "QLinearConv", "QLinearMatMul", "QuantizeLinear"}
)


class OnnxGraph:
    """Weights that lie in a file apart are not read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.model = onnx.load_model_from_string(path.read_bytes())
            self.weight_files = sorted(set(_weight_files(self.model.graph)))
            self.size_bytes = sum(file.stat().st_size for file in self.files)
        except Exception as error:  # protobuf's errors have no narrower built-in base
            raise unloadable(path, error) from error

    @property
    def files(self) -> list[Path]:
        return [self.path, *(self.path.parent / name for name in self.weight_files)]

    @property
    def inputs(self) -> dict[str, list[int | None]]:
        """The shape of each input that must be given. A dynamic axis is ``None``."""
        optional = {tensor.name for tensor in self.model.graph.initializer}
        return {
            port.name: [axis.dim_value if axis.dim_value > 0 else None for axis in port.type.tensor_type.shape.dim]
            for port in self.model.graph.input
            if port.name not in optional
        }


def int8_operators(model: onnx.ModelProto) -> set[str]:
    return {node.op_type for graph in graphs_in(model.graph) for node in graph.node} & INT8_OPERATORS


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The branches and loop bodies of a graph, innermost first, and then the graph itself."""
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)
    yield graph


def _weight_files(outer: onnx.GraphProto) -> Iterator[str]:
    for graph in graphs_in(outer):
        for tensor in (*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)):
            for name in (entry.value for entry in tensor.external_data if entry.key == "location"):
                if Path(name).is_absolute() or ".." in Path(name).parts:
                    raise ValueError(f"its weights lie outside its folder, in {name}")
                yield name
