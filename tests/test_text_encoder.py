"""The policy and the verifier are adapters on the reader's MiniLM."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from geosdk.reason.text_encoder import ADAPTER_FILE, TextEncoder
from geosdk.setup.graphs.bert import build_bert
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.models import adapted_weights
from geosdk.setup.parts import SHIPPED, verifier_recipe
from geosdk.storage.change import change
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute, OnnxSession

COMPUTE = Compute("cpu", 1)
QUESTION = "Which neighbour of @ country has the most people?"


@pytest.fixture(scope="module")
def reader(bundle_path):
    return TextEncoder(OpenBundle(bundle_path).part("reader"), COMPUTE)


def cosine(a, b):
    return float(a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b))


@pytest.mark.parametrize("role", ["policy", "verifier"])
def test_shared_weights_with_an_adapter_match_the_merged_model_in_fp32(bundle_path, reader, tmp_path, role):
    part, ids = OpenBundle(bundle_path).part(role), reader.tokenizer.encode(QUESTION).ids
    assert "weights.bin" not in part.record.files
    with adapted_weights(part.folder) as weights:
        graph = GraphBuilder(weights, int8=False)
        merged = OnnxSession(graph.save(tmp_path, [build_bert(graph)]), COMPUTE)
    (wanted,) = merged.run(ids=np.array([ids], np.int32), mask=np.ones((1, len(ids)), np.int32))
    assert cosine(TextEncoder(part, COMPUTE, reader).states(ids), wanted) > 0.98 > cosine(reader.states(ids), wanted)


def test_adapter_of_another_rank_gets_a_model_of_its_own(reader, tmp_path):
    (trained := tmp_path / "verifier").mkdir()
    adapter = load_file(SHIPPED / "verifier" / ADAPTER_FILE)
    low = {
        name: np.zeros_like(it[:4] if name.endswith("down") else it[:, :4], order="C") for name, it in adapter.items()
    }
    save_file(low, trained / ADAPTER_FILE)
    with change(tmp_path / "bundle", repair=True) as pending:
        verifier_recipe(trained).make(pending)
    own, ids = TextEncoder(pending.part("verifier"), COMPUTE, reader), reader.tokenizer.encode(QUESTION).ids
    assert np.array_equal(own.states(ids), reader.states(ids))
