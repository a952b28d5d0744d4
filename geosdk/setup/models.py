"""Turning the downloaded backbones, with our adapters, into int8 ONNX."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from geosdk.locate.scene.encoder import PREPROCESSING_FILE
from geosdk.reason.text_encoder import ADAPTED_GRAPH_FILE, ADAPTER_FILE
from geosdk.setup.downloads import DETR, MINILM, Backbone
from geosdk.setup.encoders import Encoder
from geosdk.setup.graphs.bert import ADAPTER_SHAPES, build_bert
from geosdk.setup.graphs.builder import GraphBuilder, Weights
from geosdk.setup.graphs.detr import build_detr
from geosdk.setup.graphs.siglip import build_vision_tower


@contextmanager
def backbone_weights(backbone: Backbone) -> Iterator[Weights]:
    with safe_open(backbone.fetch_weights(), "numpy") as file:
        yield file.get_tensor


def write_image_encoder(folder: Path, encoder: Encoder, peaks: Path) -> None:
    with backbone_weights(encoder.backbone) as weights:
        graph = GraphBuilder(weights, int8=True, peaks=load_file(peaks))
        graph.save(folder, build_vision_tower(graph, encoder))
    (folder / PREPROCESSING_FILE).write_text(encoder.preprocessing.model_dump_json(), encoding="utf-8")


def write_detector(folder: Path) -> None:
    with backbone_weights(DETR) as weights:
        graph = GraphBuilder(weights, int8=True)
        graph.save(folder, build_detr(graph))


@contextmanager
def adapted_weights(trained: Path | None) -> Iterator[Weights]:
    """MiniLM's weights, with the adapter of the ``trained`` folder merged into them."""
    adapter = load_file(trained / ADAPTER_FILE) if trained else {}
    with backbone_weights(MINILM) as weights:

        def merged(name: str) -> NDArray[np.float32]:
            """An adapter holds whole tensors, or low-rank updates as ``NAME.up`` times ``NAME.down``."""
            if f"{name}.up" in adapter:
                up, down = (adapter[f"{name}.{half}"].astype(np.float32) for half in ("up", "down"))
                return np.asarray(weights(name) + up @ down, np.float32)
            return adapter[name].astype(np.float32) if name in adapter else weights(name)

        yield merged


def write_reader(folder: Path) -> None:
    """Write MiniLM as it was published, with a second graph on the same weights that takes an adapter."""
    with backbone_weights(MINILM) as weights:
        graph = GraphBuilder(weights, int8=True)
        graph.save(folder, [build_bert(graph, is_adapted=True)]).rename(folder / ADAPTED_GRAPH_FILE)
    _write_minilm(folder, None)


def write_text_encoder(folder: Path, trained: Path) -> None:
    """Copy an adapter and its heads. One that the reader's graph cannot take is merged into a MiniLM of its own."""
    is_shared = {name: matrix.shape for name, matrix in load_file(trained / ADAPTER_FILE).items()} == ADAPTER_SHAPES
    if not is_shared:
        _write_minilm(folder, trained)
    for path in trained.iterdir():
        if is_shared or path.name != ADAPTER_FILE:
            shutil.copyfile(path, folder / path.name)


def _write_minilm(folder: Path, trained: Path | None) -> None:
    with adapted_weights(trained) as weights:
        graph = GraphBuilder(weights, int8=True)
        graph.save(folder, [build_bert(graph)])
    shutil.copyfile(MINILM.fetch("tokenizer.json"), folder / "tokenizer.json")
