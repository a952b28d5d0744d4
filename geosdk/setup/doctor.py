"""Examining a bundle and this machine: what is damaged, what runs each model, and the repairs."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from geosdk.errors import DeviceError, GeoSDKError
from geosdk.setup.bundle import Bundle
from geosdk.setup.engines import onnx_models
from geosdk.storage.indexes import KINDS
from geosdk.storage.manifest import INDEX_PREFIX, Manifest, read_manifest
from geosdk_runtime import vectors
from geosdk_runtime.gpu import nvidia
from geosdk_runtime.gpu.session import CHECKS
from geosdk_runtime.llama import backend
from geosdk_runtime.onnx import inference
from geosdk_runtime.onnx.session import Compute, OnnxSession, choose


class Placement(BaseModel):
    """``runs_on`` is ``None`` for a model that cannot run, and ``reason`` then holds the repair."""

    model_config = ConfigDict(frozen=True)

    part: str
    file: str | None
    runs_on: str | None
    reason: str = ""


class Diagnosis(BaseModel):
    """``faults`` are damaged files, ``errors`` stop a model on this device, and ``warnings`` stop nothing."""

    model_config = ConfigDict(frozen=True)

    bundle: str
    providers: list[str]
    parts: dict[str, str]
    faults: list[str]
    onnxruntime: str | None
    device: str
    gpu: str | None
    models: list[Placement]
    errors: list[str]
    warnings: list[str]


def diagnose(bundle: Bundle, device: str = "auto") -> Diagnosis:
    """Hash every file and load every ONNX model whose files are whole. No TensorRT engine is built."""
    manifest = read_manifest(bundle.path)
    found = bundle.faults()
    faults = {name: [it for it in found if it.startswith(f"{part.folder}/")] for name, part in manifest.parts.items()}
    whole = Manifest(parts={name: record for name, record in manifest.parts.items() if not faults[name]})
    providers, version = [], None
    try:
        providers, version = inference.runtime().get_available_providers(), inference.runtime().__version__
        compute = Compute(device, threads=1)
    except DeviceError as error:
        placed, errors = {}, [str(error)]
    else:
        placed = {(part, file): _place(bundle.path, whole, part, file, compute) for part, file in _models(whole)}
        errors = list(dict.fromkeys(model.reason for model in placed.values() if not model.runs_on))
    models = [
        placed.get((part, file))
        or Placement(part=part, file=file, runs_on=None, reason=(faults[part] or ["the device cannot be used"])[0])
        for part, file in _models(manifest)
    ]
    gpu, warnings = _gpu(device, providers)
    return Diagnosis(
        bundle=str(bundle.path),
        providers=providers,
        parts={name: record.source for name, record in manifest.parts.items()},
        faults=found,
        onnxruntime=version,
        device=device,
        gpu=gpu,
        models=models,
        errors=errors,
        warnings=[warning for warning in warnings if warning not in errors] + _scanned_indexes(manifest),
    )


def _scanned_indexes(manifest: Manifest) -> list[str]:
    """A warning for each index that is large enough for a graph, and is searched without one."""
    warnings = []
    for part, record in manifest.parts.items():
        sizes = {kind: record.about.get(kind) for kind in KINDS if part.startswith(INDEX_PREFIX)}
        large = [kind for kind, size in sizes.items() if isinstance(size, int) and size >= vectors.HNSW_MIN_VECTORS]
        slow = f"The index {part.removeprefix(INDEX_PREFIX)!r} is scanned in full, which is exact but slower"
        if large and not vectors.has_hnswlib():
            warnings.append(f'{slow}; run `pip install ".[hnsw]"` in a checkout of geosdk, with a C++ compiler.')
        elif any(f"{kind}/{vectors.GRAPH_FILE}" not in record.files for kind in large):
            warnings.append(f"{slow}; it was written without hnswlib, and gets its graph when its photos next change.")
    return warnings


def _models(manifest: Manifest) -> list[tuple[str, str | None]]:
    """A part of llama.cpp's is listed once, with no file."""
    gguf = [name for name, record in manifest.parts.items() if name in ("vlm", "lm") or "model.gguf" in record.files]
    return [*onnx_models(manifest), *((name, None) for name in gguf)]


def _place(root: Path, manifest: Manifest, part: str, file: str | None, compute: Compute) -> Placement:
    runs_on: str | None
    try:
        if file:
            runs_on, reason = _load(root / manifest.parts[part].folder / file, compute)
        else:
            runs_on, reason = backend.placement(compute), ""
    except GeoSDKError as error:
        runs_on, reason = None, str(error)
    return Placement(part=part, file=file, runs_on=runs_on, reason=reason)


def _load(path: Path, compute: Compute) -> tuple[str, str]:
    if compute.device == "tensorrt":
        planned, reason = choose(path, compute)
        if planned and (planned.cache.checks() or 0) < CHECKS:
            return nvidia.TENSORRT, f"{reason}; no checked engine yet, so run `geosdk export engines`"
    session = OnnxSession(path, compute)
    return session.provider, session.reason


def _gpu(device: str, providers: list[str]) -> tuple[str | None, list[str]]:
    """The GPU with its software, and what is amiss with the installation."""
    warnings = [clash] if (clash := nvidia.clash()) else []
    if device == "cpu":
        return None, warnings
    has_cuda = nvidia.CUDA in providers
    try:
        if has_cuda:
            gpu = nvidia.start("tensorrt" if device == "tensorrt" else "cuda")
            return f"{gpu.name}: {gpu.versions}", warnings
        name, _ = nvidia.first_gpu(cuda_major=0)
    except DeviceError as error:
        return None, [*warnings, str(error)] if has_cuda else warnings
    return name, warnings or [f"This ONNX Runtime cannot use the GPU; {inference.REPLACE_PACKAGE}."]
