from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from geosdk.locate.scene.encoder import PREPROCESSING_FILE, ImageEncoder
from geosdk.photos.decode import read_photo
from geosdk.setup.encoders import BASE
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute, OnnxSession

EXAMPLE = Image.open(Path(__file__).parent.parent / "examples" / "summer-palace.jpg")
# The first values of the example's unit vector, from transformers' own image processor and model in fp32.
PINNED = {"google/siglip2-base-patch16-224": [0.0055, -0.0188, 0.0114, 0.0191, 0.0241, 0.0043, -0.0035, -0.0131]}


@pytest.fixture
def encoder(bundle_path):
    return ImageEncoder(OpenBundle(bundle_path).part("encoder").file("model.onnx"), Compute())


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fp32")
    (folder / PREPROCESSING_FILE).write_text(BASE.preprocessing.model_dump_json())
    with backbone_weights(BASE.backbone) as weights:
        graph = GraphBuilder(weights, int8=False)
        return ImageEncoder(graph.save(folder, build_vision_tower(graph, BASE)), Compute())


def test_example_photo_has_its_pinned_embedding(exact):
    pinned = PINNED[BASE.backbone.repository]
    assert exact.embed(read_photo(EXAMPLE.filename).image)[: len(pinned)].tolist() == pytest.approx(pinned, abs=3e-4)


def test_int8_embedding_is_close_to_fp32(encoder, exact):
    assert encoder.embed(EXAMPLE) @ exact.embed(EXAMPLE) > 0.99


def test_same_pixels_are_embedded_once(encoder, monkeypatch):
    first = encoder.embed(EXAMPLE)
    monkeypatch.delattr(OnnxSession, "run")
    assert np.array_equal(encoder.embed(EXAMPLE.copy()), first)
    assert np.linalg.norm(first) == pytest.approx(1)


def test_fast_embedding_is_another_one_close_by(encoder):
    assert 0.95 < encoder.embed(EXAMPLE, fast=True) @ encoder.embed(EXAMPLE) < 0.9999


def test_merging_equal_patches_of_a_blank_image_stays_finite(encoder):
    blank = Image.new("RGB", (64, 64), "white")
    assert encoder.embed(blank, fast=True) @ encoder.embed(blank) > 0.9


@pytest.mark.parametrize("fast", [False, True])
def test_embedding_does_not_depend_on_the_threads(bundle_path, fast):
    model = OpenBundle(bundle_path).part("encoder").file("model.onnx")
    one, three = (ImageEncoder(model, Compute("cpu", threads)).embed(EXAMPLE, fast=fast) for threads in (1, 3))
    assert np.array_equal(one, three)
