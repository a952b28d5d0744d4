"""An ONNX Runtime session that runs where it is told to, on the threads it is given."""

import logging
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from geosdk_runtime import cores
from geosdk_runtime.errors import DeviceError
from geosdk_runtime.gpu import nvidia
from geosdk_runtime.onnx import inference

if TYPE_CHECKING:
    from geosdk_runtime.gpu.session import GpuSession

# The provider that each device is sure of. "auto" moves a model to CUDA where it can.
PROVIDERS = {"auto": inference.CPU, "cpu": inference.CPU, "cuda": nvidia.CUDA, "tensorrt": nvidia.TENSORRT}
# One small model gains little from more threads than this, and the host app needs cores too.
MAX_DEFAULT_THREADS = 8
# A smaller model, such as the step decoder, is mostly the cost of a call, and a GPU adds to that.
MIN_GPU_BYTES = 8_000_000

log = logging.getLogger("geosdk.devices")


@dataclass(frozen=True)
class Compute:
    """Where models run. ``threads=None`` takes the cores that this process may use."""

    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.device not in PROVIDERS:
            raise DeviceError(f"Unknown device {self.device!r}; use one of {', '.join(PROVIDERS)}.")
        if self.threads is not None and (not isinstance(self.threads, int) or self.threads < 1):
            raise DeviceError(f"threads={self.threads!r} cannot work; give 1 or more, or None for all cores.")
        if self.provider != inference.CPU:
            nvidia.start(self.device)

    @property
    def provider(self) -> str:
        return PROVIDERS[self.device]

    @property
    def most_threads(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.threads or min(usable, MAX_DEFAULT_THREADS)

    @property
    def thread_count(self) -> int:
        """The threads for a model in the running call: one in a batch, which gives each input a core."""
        return min(cores.held.get() or self.most_threads, self.most_threads)


class OnnxSession:
    """One loaded model. ``run`` may be called from several threads, and keeps to the cores that each holds.

    ``reason`` says why it runs where it does.
    """

    def __init__(self, path: Path, compute: Compute) -> None:
        self._path, self._compute = path, compute
        self._by_threads: dict[int, Any] = {}
        self._loading = threading.Lock()
        self._gpu: GpuSession | None = None
        inference.runtime()  # its own fault is no reason for "auto" to try the CPU
        try:
            self._gpu, self.reason = choose(path, compute)
            if self._gpu:
                self._gpu.load()
        except DeviceError as error:
            self._leave_gpu(error)
        self._session = self._gpu.session if self._gpu else self._fitting()
        log.info("%s runs on %s: %s", path, self.provider, self.reason)

    @property
    def provider(self) -> str:
        """The provider that really runs the model."""
        return str(self._session.get_providers()[0])

    def input_shape(self, name: str) -> list[Any]:
        return next(list(port.shape) for port in self._session.get_inputs() if port.name == name)

    def has_switch(self, name: str) -> bool:
        """Whether the model has this optional input. On a GPU it has none."""
        return any(port.name == name for port in self._session.get_overridable_initializers())

    def run(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Return the model's outputs, in order."""
        if gpu := self._gpu:
            try:
                return gpu.run(inputs)
            except DeviceError as error:
                self._leave_gpu(error)
                self._session = self._fitting()
        return inference.run(self._fitting(), self._path, inputs)

    def _leave_gpu(self, error: DeviceError) -> None:
        if self._compute.device != "auto":
            raise error
        self._gpu, self.reason = None, str(error)
        log.warning("Using the CPU instead of the GPU. %s", error)

    def _fitting(self) -> Any:
        """A session's threads are fixed, so a model that serves both single calls and batches is loaded twice."""
        threads = self._compute.thread_count
        with self._loading:
            if threads not in self._by_threads:
                self._by_threads[threads] = inference.load(self._path, threads)
            return self._by_threads[threads]


def choose(path: Path, compute: Compute) -> tuple["GpuSession | None", str]:
    """The model's session on the GPU, not yet loaded, or ``None`` for the CPU; and the reason."""
    is_auto = compute.device == "auto"
    if compute.device == "cpu":
        return None, "the CPU was asked for"
    if is_auto and nvidia.CUDA not in inference.runtime().get_available_providers():
        return None, "this ONNX Runtime has no CUDA"
    try:
        gpu = nvidia.start("cuda" if is_auto else compute.device)
    except DeviceError as error:
        if is_auto:
            return None, str(error)
        raise
    # Imported here, so that a machine without a GPU never waits for onnx to load.
    from geosdk_runtime.gpu.session import GpuSession
    from geosdk_runtime.onnx.graph import OnnxGraph, int8_operators

    graph = OnnxGraph(path)
    if is_auto and int8_operators(graph.model):
        return None, "its int8 kernels are the CPU's"
    if is_auto and graph.size_bytes < MIN_GPU_BYTES:
        return None, "it is too small to gain from a GPU"
    session = GpuSession(graph, gpu, compute.thread_count)
    return session, gpu.name + (", with its int8 weights as floats" if session.is_widened else "")
