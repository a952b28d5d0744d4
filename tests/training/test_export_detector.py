import errno
import json

import numpy as np
import onnx
import pytest
from PIL import Image

pytest.importorskip("torch", reason="exporting needs the export extra")

import small_models
from small_models import state_of

from geosdk import BundleError, GeoReasoner, InputError
from geosdk.errors import ModelError
from geosdk.locate.clues.detector import DETECTOR_CONFIG_FILE, Detector, DetectorConfig
from geosdk.photos.decode import read_photo
from geosdk.setup.downloads import DETR, MINILM
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk_exporters.export import detector
from geosdk_exporters.export.detector import export_detector
from geosdk_exporters.export.parity import MIN_COSINE
from geosdk_runtime.onnx.session import Compute, OnnxSession


@pytest.fixture(scope="module")
def owl(tmp_path_factory):
    return small_models.owlv2(tmp_path_factory.mktemp("owl"))


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    return small_models.grounding_dino(tmp_path_factory.mktemp("dino"))


def proposals(bundle):
    return Detector(bundle.open().part("detector").file("model.onnx"), Compute()).propose(
        read_photo(SAMPLE_PHOTO).image
    )


def test_real_detr_finds_what_set_ups_own_finds_and_outlasts_set_up(bundle, capfd):
    before = proposals(bundle.setup(detector=True))
    report = export_detector(DETR.source, bundle, photos=[SAMPLE_PHOTO])
    assert (report.source, capfd.readouterr().out) == (DETR.source, "")
    assert report.cosine >= 0.99
    assert proposals(bundle)[0] == pytest.approx(before[0], abs=0.02)
    exported = bundle.open().part("detector").record
    assert exported.about["precision"] == "int8"
    assert bundle.setup().open().part("detector").record == exported


@pytest.mark.parametrize(
    ("family", "precision", "least_score"),
    [
        ("owl", "fp32", 0.1),
        ("owl", "int8", 0.1),
        ("dino", "fp32", 0.25),
        ("dino", "fp16", 0.25),
        ("dino", "int8", 0.25),
    ],
)
def test_prompted_detector_needs_only_pixels_and_serves_locate(bundle, request, family, precision, least_score):
    report = export_detector(request.getfixturevalue(family), bundle, precision=precision)
    assert report.cosine >= MIN_COSINE[precision]
    part = bundle.open().part("detector")
    graph = onnx.load(part.file("model.onnx"), load_external_data=False).graph
    assert [port.name for port in graph.input] == ["pixels"]
    assert all(30522 not in weights.dims for weights in graph.initializer)  # no word table
    assert {node.domain for node in graph.node} == ({"", "com.microsoft"} if precision == "int8" else {""})
    assert json.loads(part.file(DETECTOR_CONFIG_FILE).read_text())["least_score"] == least_score
    assert len(proposals(bundle)) == 3
    with GeoReasoner(bundle) as geo:
        assert geo.locate(SAMPLE_PHOTO, effort="thorough").place.country == "China"


def test_boxes_of_a_padded_detector_are_fractions_of_the_photo(bundle, owl, monkeypatch):
    export_detector(owl, bundle, precision="fp16")
    detector = Detector(bundle.open().part("detector").file("model.onnx"), Compute())
    in_padding, in_photo = [0.5, 0.9, 0.1, 0.1], [0.5, 0.25, 0.1, 0.1]
    monkeypatch.setattr(OnnxSession, "run", lambda *_, **__: [np.array([in_padding, in_photo]), np.array([0.3, 0.2])])
    assert detector.propose(Image.new("RGB", (800, 400))) == [pytest.approx((0.435, 0.37, 0.565, 0.63))]
    pixels = DetectorConfig(padded=True).framed(Image.new("RGB", (800, 400)), 96, 96)[0]
    assert (pixels[:48].max(), pixels[48:].min()) == (0, 128)


def test_unsupported_model_precision_or_photos_change_nothing(bundle, owl, tmp_path):
    before = state_of(bundle)
    with pytest.raises(ModelError, match="architecture is clip; choose DETR, OWLv2 or Grounding DINO"):
        export_detector(small_models.clip(tmp_path / "clip"), bundle)
    with pytest.raises(ModelError, match=r"vocabulary takes \d+ tokens.*reads 64"):
        export_detector(small_models.grounding_dino(tmp_path / "short", max_text_len=64), bundle)
    with pytest.raises(InputError, match="cannot be int4"):
        export_detector(owl, bundle, precision="int4")
    with pytest.raises(InputError, match="holds no photo"):
        export_detector(owl, bundle, photos=[MINILM.fetch("tokenizer.json").parent])
    assert state_of(bundle) == before


def test_graph_that_differs_from_pytorch_is_refused(bundle, owl, monkeypatch):
    before = state_of(bundle)
    monkeypatch.setattr(detector.torch.nn.functional, "normalize", lambda queries: -queries[:1])
    with pytest.raises(ModelError, match="matches PyTorch only to a cosine"):
        export_detector(owl, bundle, precision="fp32")
    assert state_of(bundle) == before


@pytest.mark.parametrize("writer", ["onnx.save", "shutil.copyfile"])
def test_full_disk_changes_nothing(bundle, owl, monkeypatch, writer):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = state_of(bundle)
    monkeypatch.setattr(writer, full)
    with pytest.raises(BundleError, match=r"No space left.*free some space"):
        export_detector(owl, bundle)
    assert state_of(bundle) == before
