"""Building a bundle's GPU engines ahead of time, and comparing each with the CPU on real inputs."""

import sys
import time
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict
from tokenizers import Tokenizer

from geosdk.errors import DeviceError, InputError, ModelError
from geosdk.reason.text_encoder import ADAPTED_GRAPH_FILE, ADAPTER_FILE, MAX_TOKENS, TextEncoder, adapter_inputs
from geosdk.setup.bundle import Bundle
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk.storage.manifest import Manifest
from geosdk.storage.reader import OpenBundle, Part
from geosdk_runtime.gpu import nvidia
from geosdk_runtime.gpu.session import TEXTS, GpuSession
from geosdk_runtime.onnx.graph import OnnxGraph
from geosdk_runtime.onnx.inference import Inputs
from geosdk_runtime.onnx.session import Compute

MODEL_FILES = "model.onnx", ADAPTED_GRAPH_FILE, "decoder.onnx"
# The whole photo and two details, as fractions.
VIEWS = (0, 0, 1, 1), (0, 0.1, 0.6, 0.75), (0.4, 0.3, 1, 1)
QUESTIONS = (
    "Where is this?",
    "Which neighbour of this country has the most people?",
    "How far is the nearest pharmacy from the railway station, and is it rainy there in July?",
)


class Engine(BaseModel):
    """``cosine`` is the lowest, over real inputs, with the CPU's outputs. ``seconds`` is the time to build or load."""

    model_config = ConfigDict(frozen=True)

    part: str
    file: str
    provider: str
    gpu: str
    cosine: float
    seconds: float
    folder: str


def onnx_models(manifest: Manifest) -> list[tuple[str, str]]:
    """The part and the file of each ONNX model that ``locate`` or ``ask`` runs."""
    return [(name, file) for name, record in manifest.parts.items() for file in MODEL_FILES if file in record.files]


def build_engines(bundle: Bundle, *, device: str = "tensorrt", threads: int | None = None) -> list[Engine]:
    """Build what the cache lacks, and check it all. Bad engines are deleted, and named once the rest are built."""
    if device not in ("tensorrt", "cuda"):
        raise InputError(f"Engines cannot be built for device {device!r}; use tensorrt or cuda.")
    try:
        compute = Compute(device, threads)
    except DeviceError as error:  # the CPU, which is the usual way out, has no engines
        raise DeviceError(str(error).replace(", or use device='cpu'", "")) from error
    engines, refusals = [], []
    with closing(bundle.open()) as opened:
        for name, file in onnx_models(opened.manifest):
            print(f"Building {name}/{file} for {device}", file=sys.stderr)
            try:
                engines.append(_build(opened, name, file, compute))
            except DeviceError as error:
                refusals.append(str(error))
    if refusals:
        total = len(refusals) + len(engines)
        raise DeviceError(f"{len(refusals)} of {total} engines were refused, and not kept. {' '.join(refusals)}")
    return engines


def _build(bundle: OpenBundle, name: str, file: str, compute: Compute) -> Engine:
    part = bundle.part(name)
    graph, gpu = OnnxGraph(part.file(file)), nvidia.start(compute.device)
    for weights in graph.weight_files:
        part.file(weights, always_hash=True)
    samples = _samples(bundle, part, graph, compute)
    session, started = GpuSession(graph, gpu, compute.thread_count), time.perf_counter()
    session.load()
    seconds = time.perf_counter() - started
    cosine = min(session.run_checked(inputs)[1] for inputs in samples)
    return Engine(
        part=name,
        file=file,
        provider=session.session.get_providers()[0],
        gpu=gpu.name,
        cosine=round(cosine, 6),
        seconds=round(seconds, 2),
        folder=str(session.cache.folder),
    )


def _samples(bundle: OpenBundle, part: Part, graph: OnnxGraph, compute: Compute) -> list[Inputs]:
    shapes = graph.inputs
    if shapes.keys() == {"pixels"}:
        height, width, *_ = shapes["pixels"]
        if height and width:
            return _views(width, height)
    if shapes.keys() == {"ids", "mask"}:
        return _texts(part)
    if graph.path.name == ADAPTED_GRAPH_FILE:
        # It runs one text at a time, with each adapter that the bundle has, or else with none.
        adapted = [bundle.part(name) for name, held in bundle.manifest.parts.items() if ADAPTER_FILE in held.files]
        unchanged = {name: np.zeros([size or 0 for size in shape], np.float32) for name, shape in shapes.items()}
        adapters = list(map(adapter_inputs, adapted)) or [unchanged]
        return [{**adapter, **text} for adapter in adapters for text in _texts(part) if len(text["ids"]) == 1]
    if shapes.keys() == {"symbol", "state", "memory"}:
        cpu = Compute("cpu", compute.threads)
        reader = None if "model.onnx" in part.record.files else TextEncoder(bundle.part("reader"), cpu)
        encoder = TextEncoder(part, cpu, reader)
        texts = (QUESTIONS[0], QUESTIONS[1], " ".join(QUESTIONS * 8))
        return [_step(encoder.states(encoder.tokenizer.encode(text).ids)[None]) for text in texts]
    raise ModelError(f"{graph.path} takes {shapes}, which no stage gives; export it again with `geosdk export`.")


def _views(width: int, height: int) -> list[Inputs]:
    with Image.open(SAMPLE_PHOTO) as file:
        photo = file.convert("RGB")
    across, down = photo.size
    boxes = [(left * across, top * down, right * across, bottom * down) for left, top, right, bottom in VIEWS]
    return [{"pixels": np.asarray(photo.resize((width, height), Image.Resampling.BICUBIC, box))} for box in boxes]


def _texts(part: Part) -> list[Inputs]:
    """Single questions from short to the longest, and the largest batch, padded: an engine can fail at one size."""
    tokenizer = Tokenizer.from_file(str(part.file("tokenizer.json")))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    batches = [[QUESTIONS[0]], [QUESTIONS[1]], [" ".join(QUESTIONS * 8)], [*QUESTIONS * TEXTS[-1]][: TEXTS[-1]]]
    return [
        {
            "ids": np.array([row.ids for row in rows], np.int32),
            "mask": np.array([row.attention_mask for row in rows], np.int32),
        }
        for rows in map(tokenizer.encode_batch, batches)
    ]


def _step(memory: NDArray[Any]) -> Inputs:
    """The decoder's first symbol is the mean of the question's states. Its own state lies between -1 and 1."""
    return {"symbol": memory.mean(axis=1, keepdims=True), "state": np.tanh(memory[:, :1]), "memory": memory}
