"""A model on CUDA or TensorRT, whose results are compared with the CPU's until it has earned trust."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from geosdk_runtime.errors import DeviceError, ModelError
from geosdk_runtime.gpu.engine_cache import EngineCache, cache_root
from geosdk_runtime.gpu.nvidia import CUDA, TENSORRT, Gpu
from geosdk_runtime.gpu.standard_graph import standardised
from geosdk_runtime.onnx import inference
from geosdk_runtime.onnx.graph import OnnxGraph, int8_operators
from geosdk_runtime.onnx.inference import Inputs, Outputs

# The least, usual and greatest size of a dynamic axis: the first counts texts, and any other counts tokens.
TEXTS = 1, 4, 64
TOKENS = 1, 32, 256
# One input could be a blank photo, on which a wrong engine agrees with the CPU.
CHECKS = 3
# The bound that an fp16 export is held to.
MIN_COSINE = 0.999
# A cosine is blind to scale, which matters for scores and boxes.
LENGTH_TOLERANCE = 0.05
# A detector's other boxes are noise, and move freely with rounding.
COMPARED_BOXES = 10


def tensorrt_settings(graph: OnnxGraph) -> dict[str, str]:
    """Without a profile, TensorRT builds a new engine, unchecked, for each size that it has not yet seen."""
    settings = {"trt_fp16_enable": "True", "trt_layer_norm_fp32_fallback": "True"}
    dynamic = {name: shape for name, shape in graph.inputs.items() if None in shape}
    for level, bound in enumerate(("min", "opt", "max") if dynamic else ()):
        settings[f"trt_profile_{bound}_shapes"] = ",".join(
            f"{name}:" + "x".join(str(size or (TOKENS if axis else TEXTS)[level]) for axis, size in enumerate(shape))
            for name, shape in dynamic.items()
        )
    return settings


def provider_options(gpu: Gpu, settings: dict[str, str], cache: EngineCache) -> dict[str, dict[str, str]]:
    known = {
        TENSORRT: settings
        | {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(cache.folder)}
        | {"trt_timing_cache_enable": "True", "trt_timing_cache_path": str(cache.timing_folder)},
        # Several models share the GPU, and by default each would round its memory up and time every convolution.
        CUDA: {"arena_extend_strategy": "kSameAsRequested", "cudnn_conv_algo_search": "HEURISTIC"},
    }
    return {provider: known.get(provider, {}) for provider in gpu.providers}


class GpuSession:
    """Call ``load`` first. Every fault of the GPU is a ``DeviceError``. Safe to share between threads."""

    def __init__(self, graph: OnnxGraph, gpu: Gpu, threads: int) -> None:
        self._path, self._gpu, self._threads = graph.path, gpu, threads
        rewritten = standardised(graph.model)
        if left := int8_operators(rewritten):
            raise DeviceError(
                f"{graph.path} is quantised with {', '.join(sorted(left))}, which a GPU cannot run; "
                "export it again with `--precision fp16`, or use device='auto', which leaves it on the CPU."
            )
        self.is_widened = bool(int8_operators(graph.model))
        self._is_batched = all(shape[:1] == [None] for shape in graph.inputs.values())
        self._settings = tensorrt_settings(graph)
        self.cache = EngineCache(graph, rewritten, gpu, self._settings)
        self.session: Any = None
        self._reference: Any = None
        self._checks = 0
        self._refusal: str | None = None
        self._checking = threading.RLock()

    def load(self) -> None:
        """TensorRT builds the engine here, unless the cache has it."""
        with self._refusing(), self.cache.lock():
            if self.cache.checks() is None:
                self.cache.start_afresh()
                self.cache.record(0)
            providers = provider_options(self._gpu, self._settings, self.cache)
            self.session = inference.load(self.cache.model_path, self._threads, providers)
            # An engine that was built just now has changed the files, and so starts from none.
            self._checks = self.cache.checks() or 0
            self.cache.record(self._checks)

    def run(self, inputs: Inputs) -> Outputs:
        with self._checking:
            if self._checks < CHECKS or self._refusal:
                outputs, _ = self.run_checked(inputs)
                return outputs
        try:
            return self._run_in_profile(inputs)
        except ModelError as error:
            raise DeviceError(self._message(error)) from error

    def run_checked(self, inputs: Inputs) -> tuple[Outputs, float]:
        """The outputs and their cosine with the CPU's. An engine that is wrong is deleted, and refuses from then on."""
        with self._checking:
            if self._refusal:
                raise DeviceError(self._refusal)
            # int8's own rounding is far larger than the error that is looked for, so the CPU runs the float form too.
            path = self.cache.model_path if self.is_widened else self._path
            self._reference = self._reference or inference.load(path, self._threads)
            expected = inference.run(self._reference, self._path, inputs)
            with self._refusing():
                outputs = self._run_in_profile(inputs)
                cosine, fault = compare(outputs, expected)
                if self._gpu.providers[0] == TENSORRT and not self.cache.has_engine():
                    fault = "TensorRT took none of its operators"
                if fault:
                    raise DeviceError(fault)
                self._checks += 1
                with self.cache.lock():
                    self.cache.record(self._checks)
            if self._checks >= CHECKS:
                self._reference = None
            return outputs, cosine

    def _run_in_profile(self, inputs: Inputs) -> Outputs:
        most = TEXTS[-1]
        texts = max(map(len, inputs.values()), default=0) if self._is_batched else 0
        if texts <= most:
            return inference.run(self.session, self._path, inputs)
        batches = (
            {name: rows[start : start + most] for name, rows in inputs.items()} for start in range(0, texts, most)
        )
        results = [inference.run(self.session, self._path, batch) for batch in batches]
        return [np.concatenate(pieces) for pieces in zip(*results, strict=True)]

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (DeviceError, ModelError, OSError) as error:
            if isinstance(error, OSError):
                self._refusal = (
                    f"The engine cache {cache_root()} cannot be written ({error.strerror}); "
                    "make room there, or name another folder in GEOSDK_ENGINES."
                )
            else:
                self._refusal = self._message(error)
            with suppress(OSError), self.cache.lock():
                self.cache.delete()
            raise DeviceError(self._refusal) from error

    def _message(self, error: Exception) -> str:
        cause = inference.cause_of(error.__cause__ or error) if isinstance(error, ModelError) else error
        other = "cuda" if self._gpu.providers[0] == TENSORRT else "cpu"
        return f"{self._path} cannot be used on {self._gpu.name}: {cause}; use device='{other}'."


def compare(outputs: Outputs, reference: Outputs) -> tuple[float, str | None]:
    """The lowest cosine between matching rows, and what is wrong, if anything is."""
    if [output.shape for output in outputs] != [output.shape for output in reference]:
        return 0.0, "its outputs have other shapes than the CPU's"
    if not all(np.isfinite(output).all() for output in outputs):
        return 0.0, "its outputs are not all finite"
    if len(reference) == 2 and reference[1].ndim == 1 and reference[0].shape == (len(reference[1]), 4):
        outputs, reference = _surest_boxes(outputs, reference)
    cosine, is_scaled = 1.0, False
    for pair in zip(outputs, reference, strict=True):
        ours, theirs = (np.atleast_2d(rows).astype(np.float64) for rows in pair)
        if ours.shape[-1] == 1:  # a lone score has no direction, and near 0 no scale: a constant gives it both
            ours, theirs = (np.concatenate([rows, np.ones_like(rows)], axis=-1) for rows in (ours, theirs))
        our_length, their_length = np.linalg.norm(ours, axis=-1), np.linalg.norm(theirs, axis=-1)
        lengths = our_length * their_length
        cosines = np.divide((ours * theirs).sum(axis=-1), lengths, out=np.ones_like(lengths), where=lengths > 0)
        cosine = min(cosine, float(cosines.min(initial=1)))
        is_scaled |= not np.allclose(our_length, their_length, rtol=LENGTH_TOLERANCE)
    if cosine < MIN_COSINE:
        return cosine, f"it matches the CPU only to a cosine of {cosine:.4f}, and {MIN_COSINE} is needed"
    return cosine, "its outputs are larger or smaller than the CPU's" if is_scaled else None


def _surest_boxes(outputs: Outputs, reference: Outputs) -> tuple[Outputs, Outputs]:
    """Each side's best boxes with their scores, against the nearest on the other side: near ties change the order."""
    ours, theirs = (np.column_stack(side).astype(np.float64) for side in (outputs, reference))
    our_best, their_best = (rows[np.argsort(-rows[:, 4])[:COMPARED_BOXES]] for rows in (ours, theirs))
    our_nearest, their_nearest = (
        rows[np.linalg.norm(best[:, None] - rows, axis=-1).argmin(axis=1)]
        for best, rows in ((their_best, ours), (our_best, theirs))
    )
    return [our_nearest.ravel(), our_best.ravel()], [their_best.ravel(), their_nearest.ravel()]
