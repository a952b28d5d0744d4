import numpy as np
import pytest

from geosdk.setup.downloads import MINILM
from geosdk.setup.encoders import BASE
from geosdk.setup.graphs.bert import build_bert
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk_runtime.onnx.session import Compute, OnnxSession

torch = pytest.importorskip("torch", reason="the comparison needs the export extra")
transformers = pytest.importorskip("transformers", reason="the comparison needs the export extra")


def session(backbone, build, folder):
    with backbone_weights(backbone) as weights:
        graph = GraphBuilder(weights, int8=False)
        return OnnxSession(graph.save(folder, [build(graph)]), Compute())


def cosine(a, b):
    return float(a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b))


def test_vision_graph_matches_transformers(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    model = transformers.SiglipVisionModel.from_pretrained(BASE.backbone.repository, revision=BASE.backbone.revision)
    wanted = model(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1).pooler_output.detach().numpy()
    tower = session(BASE.backbone, lambda graph: build_vision_tower(graph, BASE)[0], tmp_path)
    assert cosine(tower.run(pixels=pixels)[0], wanted) > 0.9999


def test_text_graph_matches_transformers_and_ignores_padding(tmp_path):
    ids = np.array([[101, 2073, 2003, 3000, 1029, 102, 0, 0]], np.int32)
    model = transformers.BertModel.from_pretrained(MINILM.repository, revision=MINILM.revision)
    wanted = model(torch.tensor(ids[:, :6])).last_hidden_state.detach().numpy()
    states = session(MINILM, build_bert, tmp_path).run(ids=ids, mask=(ids > 0).astype(np.int32))[0]
    assert cosine(states[:, :6], wanted) > 0.999  # its word table is int8 even here
