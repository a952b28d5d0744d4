"""Real inference on CUDA and TensorRT. Where a device cannot start, its tests skip and give the repair."""

import numpy as np
import pytest
from PIL import Image

from geosdk import Bundle, DeviceError, GeoReasoner
from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.setup.doctor import diagnose
from geosdk.setup.encoders import BASE
from geosdk.setup.engines import build_engines
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.gpu.session import MIN_COSINE, compare
from geosdk_runtime.onnx.session import PROVIDERS, Compute, OnnxSession


@pytest.fixture(scope="module", params=["cuda", "tensorrt"])
def device(request, tmp_path_factory):
    try:
        Compute(request.param)
    except DeviceError as error:
        pytest.skip(f"needs {request.param}: {error}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEOSDK_ENGINES", str(tmp_path_factory.mktemp("engines")))
        yield request.param


@pytest.fixture(scope="module")
def engines(device, bundle_path):
    return build_engines(Bundle(bundle_path), device=device)


def test_every_model_runs_on_the_device_and_matches_the_cpu(device, engines, bundle_path):
    assert {engine.part for engine in engines} >= {"encoder", "policy", "verifier", "reader"}
    assert min(engine.cosine for engine in engines) >= MIN_COSINE
    models = diagnose(Bundle(bundle_path), device).models
    assert {model.runs_on for model in models if model.file} == {PROVIDERS[device]}


def test_detector_runs_on_the_device_and_matches_the_cpu(device, detector_path):
    (engine,) = build_engines(Bundle(detector_path), device=device)
    assert (engine.part, engine.provider) == ("detector", PROVIDERS[device])
    assert engine.cosine >= MIN_COSINE


@pytest.mark.usefixtures("engines")
def test_embedding_is_near_the_int8_one(device, bundle_path):
    path, photo = OpenBundle(bundle_path).part("encoder").file("model.onnx"), Image.open(SAMPLE_PHOTO)
    on_gpu, on_cpu = (ImageEncoder(path, Compute(it)).embed(photo) for it in (device, "cpu"))
    assert np.dot(on_gpu, on_cpu) > 0.99


@pytest.mark.usefixtures("engines")
def test_place_and_answer_are_the_cpus_and_stdout_stays_empty(device, bundle_path, geo, capfd):
    with GeoReasoner(bundle_path, device=device) as on_gpu:
        here, there = (it.locate(SAMPLE_PHOTO, use_exif=False, effort="thorough") for it in (on_gpu, geo))
        assert here.candidates[0].place.country == there.candidates[0].place.country
        assert list(on_gpu.ask("What is the capital of Peru?").values) == ["Lima"]
    assert not capfd.readouterr().out


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_auto_takes_cuda_for_a_float_encoder(device, tmp_path):
    with backbone_weights(BASE.backbone) as weights:
        graph = GraphBuilder(weights, int8=False)
        path = graph.save(tmp_path, build_vision_tower(graph, BASE))
    auto, cpu = (OnnxSession(path, Compute(it)) for it in ("auto", "cpu"))
    pixels = BASE.preprocessing.pixels(Image.open(SAMPLE_PHOTO))
    assert compare(auto.run(pixels=pixels), cpu.run(pixels=pixels))[1] is None
    assert auto.provider == PROVIDERS[device]
