"""int8 as the default models have it: linear layers with 7-bit weights, and inputs smoothed on real data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from geosdk.setup.graphs.builder import CONTRIB, quantised, smoothing
from geosdk_exporters.export.onnx.rewriting import Rewriter, attributes_of, halved_table
from geosdk_exporters.export.onnx.tracing import Feed
from geosdk_runtime.onnx.session import Compute, OnnxSession

# A narrower layer is a head: it costs nothing in fp32, and its error is the result's.
MIN_WIDTH = 16
LEVELS = 255


@dataclass(frozen=True)
class LayerStats:
    """``shift`` smooths its input, and ``noise`` estimates the share of its output that is then rounding."""

    shift: NDArray[np.float32]
    noise: float


def measure_layers(traced: Path, feeds: Sequence[Feed], scratch: Path, compute: Compute) -> dict[str, LayerStats]:
    """By the name of its output, the most sensitive first."""
    graph, weights = Rewriter(traced), {}
    del graph.graph.output[:]
    for node in graph.graph.node:
        if (weight := _linear_weight(graph, node)) is not None:
            weights[node.output[0]] = weight
            rows = graph.node("Abs", graph.node("Reshape", node.input[0], np.array([-1, len(weight)])))
            for reduced in (("ReduceMax", rows), ("ReduceMean", graph.node("Mul", rows, rows))):
                name = graph.node(*reduced, axes=[0], keepdims=0)
                graph.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    if not weights:
        return {}
    session = OnnxSession(graph.save(scratch), compute)
    measured = list(zip(*(session.run(**feed) for feed in feeds), strict=True))
    layers = {
        name: _layer(weight, np.max(peaks, axis=0), np.mean(squares, axis=0))
        for (name, weight), peaks, squares in zip(weights.items(), measured[::2], measured[1::2], strict=True)
    }
    return dict(sorted(layers.items(), key=lambda item: -item[1].noise))


def write_int8(traced: Path, layers: Mapping[str, LayerStats], folder: Path) -> Path:
    """Quantise these ``layers``. Convolutions stay in fp32, with their kernels stored in half the space."""
    graph = Rewriter(traced)

    def replaced(node: onnx.NodeProto) -> str | None:
        if (layer := layers.get(node.output[0])) and (weight := _linear_weight(graph, node)) is not None:
            x, scaled = graph.node("Mul", node.input[0], 1 / layer.shift), weight * layer.shift[:, None]
            product = graph.node("DynamicQuantizeMatMul", x, *quantised(scaled), domain=CONTRIB)
            return graph.node("Add", product, node.input[2]) if len(node.input) > 2 else product
        if node.op_type == "Conv" and (kernel := graph.weight(node.input[1])) is not None:
            widened = graph.node("Cast", kernel.astype(np.float16), to=onnx.TensorProto.FLOAT)
            return graph.node("Conv", node.input[0], widened, *node.input[2:], **attributes_of(node))
        return halved_table(graph, node)

    graph.rewrite(replaced)
    return graph.save(folder)


def _linear_weight(graph: Rewriter, node: onnx.NodeProto) -> NDArray[np.float32] | None:
    """Inputs by outputs, if the node is a linear layer."""
    weight = graph.weight(node.input[1]) if node.op_type in ("MatMul", "Gemm") else None
    settings = attributes_of(node)
    is_plain = not settings.get("transA") and settings.get("alpha", 1) == settings.get("beta", 1) == 1
    if weight is None or weight.ndim != 2 or min(weight.shape) < MIN_WIDTH or not is_plain:
        return None
    return weight.T if settings.get("transB") else weight


def _layer(weight: NDArray[np.float32], peaks: NDArray[np.float32], squares: NDArray[np.float32]) -> LayerStats:
    shift, gains = smoothing(weight, peaks), np.square(weight).sum(axis=1)
    step = 2 * (peaks / shift).max() / LEVELS
    return LayerStats(shift, float(step**2 / 12 * (gains @ shift**2) / max(gains @ squares, 1e-30)))
