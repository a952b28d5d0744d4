import shutil

import pytest

pytest.importorskip("torch", reason="exporting needs the export extra")

import small_models
import torch
import transformers
from safetensors.torch import load_file, save_file
from small_models import state_of
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from geosdk import GeoReasoner, InputError
from geosdk.errors import ModelError
from geosdk.reason.verifier import pair_ids
from geosdk.setup.downloads import MINILM
from geosdk.setup.parts import SHIPPED
from geosdk_exporters.export.parity import MIN_COSINE
from geosdk_exporters.export.policy import export_policy
from geosdk_exporters.export.verifier import export_verifier

QUESTION = "Which neighbour of Peru has the most people?"


def answer(bundle):
    with GeoReasoner(bundle) as geo:
        return geo.ask(QUESTION)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_trained_policy_matches_pytorch_and_answers(bundle, precision, capfd):
    report = export_policy(str(SHIPPED), bundle, precision=precision)
    assert report.cosine >= MIN_COSINE[precision]
    assert capfd.readouterr().out == ""
    record = bundle.open().part("policy").record
    assert (record.about["precision"], record.recipe[:4]) == (precision, "own-")
    assert answer(bundle).values == ["Brazil"]


def test_trained_verifier_is_as_sure_as_the_default(bundle, geo):
    report = export_verifier(str(SHIPPED / "verifier"), bundle, precision="fp16")
    assert report.cosine >= 0.999
    assert not any("not tuned" in note for note in report.notes)
    assert answer(bundle).confidence == pytest.approx(geo.ask(QUESTION).confidence, abs=0.02)


def test_search_cross_encoder_is_flagged_and_neither_ruins_nor_inflates_answers(bundle, geo):
    report = export_verifier("cross-encoder/ms-marco-MiniLM-L6-v2", bundle)
    assert report.cosine >= 0.99
    assert any("not tuned" in note for note in report.notes)
    assert answer(bundle).values == ["Brazil"]
    assert answer(bundle).confidence < geo.ask(QUESTION).confidence


def classifier(folder, **settings):
    config = transformers.BertConfig(**small_models.TOWER, **settings)
    return small_models.saved(folder, transformers.BertForSequenceClassification, config)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (classifier, "which chance could do"),
        (lambda folder: classifier(folder, num_labels=5), "5 labels, and none is entailment"),
        (lambda _: MINILM.source, "has no weights for classifier"),
        (small_models.clip, "architecture is clip; choose a BERT-like"),
    ],
)
def test_model_that_cannot_verify_is_refused(bundle, tmp_path, make, message):
    before = state_of(bundle)
    with pytest.raises(ModelError, match=message):
        export_verifier(make(tmp_path / "model"), bundle, precision="fp32")
    assert state_of(bundle) == before


def test_trained_verifier_that_prefers_wrong_chains_is_refused(bundle, tmp_path):
    before, trained = state_of(bundle), shutil.copytree(SHIPPED / "verifier", tmp_path / "verifier")
    head = load_file(SHIPPED / "verifier" / "head.safetensors")
    save_file({name: torch.neg(it) for name, it in head.items()}, trained / "head.safetensors")
    with pytest.raises(ModelError, match=r"prefers the right chain to a wrong one for \d of 64"):
        export_verifier(str(trained), bundle, precision="fp32")
    assert state_of(bundle) == before


@pytest.mark.parametrize(
    ("file", "message"), [("decoder.onnx", "does not run"), ("adapter.safetensors", "is no adapter of MiniLM")]
)
def test_damaged_policy_is_refused(bundle, tmp_path, file, message):
    before, trained = state_of(bundle), shutil.copytree(SHIPPED / "policy", tmp_path / "policy")
    (trained / file).write_bytes(b"cut off")
    with pytest.raises((ModelError, InputError), match=message):
        export_policy(str(trained), bundle, precision="fp32")
    assert state_of(bundle) == before


def test_folder_without_a_policy_names_the_command_that_makes_one(bundle, tmp_path):
    with pytest.raises(InputError, match="geosdk train policy"):
        export_policy(str(tmp_path), bundle)


def test_tokenizer_without_berts_separator_joins_the_pair_in_its_own_way():
    tokenizer = Tokenizer(models.WordLevel({"<s>": 0, "</s>": 1, "where": 2, "stop": 3, "?": 4}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    assert pair_ids(tokenizer, "where [SEP] stop") == [0, 2, 1, 1, 3, 1]
