"""From PyTorch to an fp32 graph of standard ONNX operators."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from geosdk.errors import ModelError
from geosdk.setup.graphs.builder import GRAPH_FILE, OPSET
from geosdk_exporters.export.pretrained import first_line

Feed = Mapping[str, NDArray[Any]]
TEXT_AXES = {0: "texts", 1: "tokens"}


@dataclass(frozen=True)
class Network:
    """``forward`` takes the graph's inputs, in order, through ``model``. ``task`` is optimum's name for that."""

    name: str
    model: Any
    forward: Callable[..., Tensor | tuple[Tensor, ...]]
    outputs: Sequence[str]
    task: str = "feature-extraction"


@dataclass(frozen=True)
class Normalisation:
    """By channel, for bytes."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @classmethod
    def of(cls, mean: Any, deviation: Any, rescale: float = 1 / 255) -> "Normalisation":
        return cls(
            *(
                tuple((torch.tensor(values, dtype=torch.float64).expand(3) / rescale).tolist())
                for values in (mean, deviation)
            )
        )

    @classmethod
    def of_processor(cls, processor: Any) -> "Normalisation":
        mean, deviation = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        return cls.of(mean, deviation, processor.rescale_factor if processor.do_rescale else 1.0)

    def __call__(self, pixels: Tensor) -> Tensor:
        """From height x width x RGB to a batch of one. The cast is first: TensorRT does nothing else with bytes."""
        return ((pixels.float() - torch.tensor(self.mean)) / torch.tensor(self.deviation)).permute(2, 0, 1)[None]


class _Traceable(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.model, self._forward = network.model, network.forward

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        return self._forward(*inputs)


def trace(network: Network, feed: Feed, folder: Path) -> Path:
    """Text inputs may have any shape; ``pixels`` keep that of the ``feed``."""
    axes = {name: TEXT_AXES for name in feed if name != "pixels"}
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), _unfused(), _optimum_patches(network):
            torch.onnx.export(
                _Traceable(network).eval(), tuple(map(torch.tensor, feed.values())), str(folder / GRAPH_FILE),
                input_names=list(feed), output_names=list(network.outputs), dynamic_axes=axes,
                opset_version=OPSET, dynamo=False,
            )  # fmt: skip
    except OSError:
        raise
    except Exception as error:  # the exporter's errors share no narrower base
        raise ModelError(
            f"{network.name} cannot be written as ONNX ({first_line(error)}). The bundle is as it was; "
            "choose another architecture."
        ) from error
    return folder / GRAPH_FILE


def _optimum_patches(network: Network) -> AbstractContextManager[object]:
    """What optimum changes to make an architecture traceable. Its own graphs have other inputs than the SDK's."""
    from optimum.exporters.onnx import model_configs  # noqa: F401 (it registers the architectures)
    from optimum.exporters.tasks import TasksManager

    if not hasattr(network.model, "config"):
        return nullcontext()
    try:
        configure = TasksManager.get_exporter_config_constructor(
            "onnx", network.model, task=network.task, library_name="transformers"
        )
    except (KeyError, ValueError):
        return nullcontext()
    patches: AbstractContextManager[object] = configure(network.model.config).patch_model_for_export(network.model)
    return patches


@contextmanager
def _unfused() -> Iterator[None]:
    """PyTorch's fused attention has no ONNX form."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)
