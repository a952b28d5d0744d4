"""Writing a network in the precision asked for, as near to PyTorch as that needs to be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geosdk.errors import ModelError
from geosdk.setup.graphs.builder import GRAPH_FILE
from geosdk_exporters.export.onnx.int8 import measure_layers, write_int8
from geosdk_exporters.export.onnx.rewriting import Rewriter, write_fp16
from geosdk_exporters.export.onnx.tracing import Feed, Network, trace
from geosdk_exporters.export.parity import check_parity
from geosdk_exporters.export.pretrained import first_line
from geosdk_exporters.export.staging import ExportStaging
from geosdk_runtime.onnx.session import OnnxSession

# The shares of the layers that are left in fp32, in the order in which they are tried.
EXACT_SHARES = (0.0, 0.125, 0.25, 0.5)
# Other inputs than those of the check will fare a little worse, so int8 aims above the least cosine.
INT8_AIM = 0.994
Outputs = Sequence[Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class ParityCheck:
    """``rows`` turns the graph's outputs for all the ``feeds`` into what is compared with PyTorch's ``reference``."""

    feeds: Sequence[Feed]
    reference: ArrayLike
    rows: Callable[[Outputs], ArrayLike] = lambda outputs: np.stack([its[0] for its in outputs])


def write_graph(
    staging: ExportStaging, network: Network, check: ParityCheck, ready_int8: Callable[[Path], object] | None = None
) -> tuple[float, list[str]]:
    """Write into the staging's part, and return the cosine and any notes.

    ``ready_int8`` writes set-up's own graph of this model, which is faster than a traced one.
    """
    if staging.precision == "int8" and ready_int8:
        ready_int8(staging.part)
        try:
            return _cosine(staging, network, check), []
        except ModelError:  # the traced graph can leave its sensitive layers out
            pass
    traced = trace(network, check.feeds[0], staging.folder("traced"))
    if staging.precision == "int8":
        return _write_int8(staging, network, check, traced)
    if staging.precision == "fp16":
        write_fp16(traced, staging.part)
    else:
        Rewriter(traced).save(staging.part)
    return _cosine(staging, network, check), []


def _write_int8(staging: ExportStaging, network: Network, check: ParityCheck, traced: Path) -> tuple[float, list[str]]:
    try:  # on every other input, so that the check also has some that the ranges never saw
        layers = list(measure_layers(traced, check.feeds[::2], staging.folder("probe"), staging.compute).items())
    except ModelError as error:
        raise _unrunnable(network, error) from error
    for share in EXACT_SHARES:
        exact, is_last = round(share * len(layers)), share == EXACT_SHARES[-1]
        write_int8(traced, dict(layers[exact:]), staging.part)
        rows = _rows(staging, network, check)
        try:
            if (cosine := check_parity(network.name, "int8", rows, check.reference)) >= INT8_AIM or is_last:
                break
        except ModelError:
            if is_last:
                raise
    return cosine, [f"The {exact} most sensitive of its {len(layers)} linear layers stay in fp32."] if exact else []


def _cosine(staging: ExportStaging, network: Network, check: ParityCheck) -> float:
    return check_parity(network.name, staging.precision, _rows(staging, network, check), check.reference)


def _rows(staging: ExportStaging, network: Network, check: ParityCheck) -> ArrayLike:
    try:
        session = OnnxSession(staging.part / GRAPH_FILE, staging.compute)
        outputs = [session.run(**feed) for feed in check.feeds]
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise _unrunnable(network, error) from error
    return check.rows(outputs)


def _unrunnable(network: Network, error: Exception) -> ModelError:
    cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
    return ModelError(
        f"ONNX Runtime cannot run {network.name} ({first_line(cause)}). The bundle is as it was; "
        "try --precision fp32, or another architecture."
    )
