import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from geosdk import DeviceError, GeoReasoner, ModelError
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute, OnnxSession
from geosdk_runtime.vectors import VectorIndex


@pytest.fixture(scope="module")
def vectors():
    drawn = np.random.default_rng(0).normal(size=(2000, 48)).astype(np.float32)
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    check = "import geosdk, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", check], env=environment, text=True)
    assert printed.split() == ["1", "False"]


def test_session_runs_on_the_provider_and_threads_that_it_is_given(bundle_path):
    session = OnnxSession(OpenBundle(bundle_path).part("reader").file("model.onnx"), Compute("cpu", 1))
    assert session.provider == "CPUExecutionProvider"
    assert session._session.get_session_options().intra_op_num_threads == 1


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"device": "tpu"}, "use one of"), ({"device": "cuda"}, "onnxruntime-gpu"), ({"threads": 0}, "1 or more")],
)
def test_device_that_cannot_work_is_refused_with_its_repair(bundle_path, options, advice):
    with pytest.raises(DeviceError, match=advice):
        GeoReasoner(bundle_path, **options)


def test_file_that_is_no_model_is_a_model_error(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"not a model")
    with pytest.raises(ModelError, match="does not load"):
        OnnxSession(tmp_path / "model.onnx", Compute())


def test_saved_index_finds_what_an_exact_scan_finds(vectors, tmp_path):
    VectorIndex.build(vectors[50:]).save(tmp_path / "index")
    index = VectorIndex.load(tmp_path / "index", dimension=48)
    found = 0
    for query in vectors[:50]:
        ids, scores = index.search(query, 10)
        assert scores == pytest.approx(vectors[50:][ids] @ query, abs=1e-5)
        found += len(set(ids) & set(np.argsort(-(vectors[50:] @ query))[:10]))
    assert found >= 0.99 * 500  # it is far lower at the breadth of 10 that loading sets


@pytest.mark.parametrize("size", [0, 3])
def test_small_index_gives_all_that_it_has(vectors, size):
    assert len(VectorIndex.build(vectors[:size]).search(vectors[0], 10)[0]) == size


def test_index_of_another_dimension_is_refused(vectors, tmp_path):
    VectorIndex.build(vectors[:10]).save(tmp_path / "index")
    with pytest.raises(ModelError, match="64-dimensional"):
        VectorIndex.load(tmp_path / "index", dimension=64)


def test_failed_save_is_reported(vectors, tmp_path):
    with pytest.raises(ModelError, match="not written"):
        VectorIndex.build(vectors[:10]).save(tmp_path / "absent" / "index")


def test_once_makes_one_for_all_threads_and_tries_again_after_a_fault():
    calls = []

    def make():
        calls.append(None)
        time.sleep(0.01)
        if len(calls) == 1:
            raise MemoryError
        return object()

    once = Once(make)
    with pytest.raises(MemoryError):
        once()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: once(), range(4)))) == 1
    assert len(calls) == 2
