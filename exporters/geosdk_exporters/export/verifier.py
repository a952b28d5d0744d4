"""``geosdk export verifier``: a cross-encoder, once it is seen to tell right chains from wrong ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save_file
from tokenizers import Tokenizer
from torch import Tensor

from geosdk.errors import ModelError
from geosdk.reason.verifier import HEAD_FILE, SEPARATOR, CorrectnessModel, pair_ids
from geosdk.setup.bundle import Bundle
from geosdk.setup.downloads import MINILM
from geosdk.setup.graphs.builder import GRAPH_FILE
from geosdk.storage.reader import Part
from geosdk_exporters.export.adapter import TOKENIZER_FILE, text_feed, trained_folder, trained_source, write_adapted
from geosdk_exporters.export.hub import ModelSource, open_source
from geosdk_exporters.export.onnx.graph import Outputs, ParityCheck, write_graph
from geosdk_exporters.export.onnx.tracing import Network
from geosdk_exporters.export.parity import Exported, Precision
from geosdk_exporters.export.pretrained import architecture, first_line, load_model, load_tokenizer, loading
from geosdk_exporters.export.questions import right_and_wrong_chains
from geosdk_exporters.export.staging import ExportStaging, stage_export
from geosdk_exporters.locator.calibrate import fit_logistic
from geosdk_runtime.onnx.session import Compute, OnnxSession

# Of 64 questions, a coin gets this share right once in 60 runs.
MIN_SHARE = 0.64
# How much more probable right chains are than wrong ones, on average. The shipped verifier has 0.76.
TUNED_FROM = 0.5
COMPARED_PAIRS = 32
MIN_SLOPE = 0.01


def export_verifier(
    model: str, bundle: Bundle, *, precision: Precision = "int8", threads: int | None = None
) -> Exported:
    """``model`` is a sequence classifier by hub name or folder, or what ``geosdk train policy`` wrote."""
    with stage_export("verifier", bundle, precision, threads) as staging:
        chains = right_and_wrong_chains()
        if trained := trained_folder(model, "verifier", HEAD_FILE):
            name, licence = trained_source(trained), MINILM.licence
            cosine, notes = write_adapted(staging, trained, chains[:COMPARED_PAIRS])
        else:
            with open_source(model) as source:
                name, licence = source.name, source.licence
                cosine, notes = write_cross_encoder(staging, source, chains)
        with staging.change() as pending:
            staging.recipe(name, licence).make(pending, own=True)
            notes += _judged(pending.part("verifier"), chains, staging.compute)
        return staging.report(name, cosine, notes)


def _judged(part: Part, chains: Sequence[str], compute: Compute) -> list[str]:
    """Run it as ``ask`` will, before the change is committed."""
    name = part.record.source
    try:
        verifier = CorrectnessModel(part, compute)
        right, wrong = np.reshape([verifier.of_pair(chain) for chain in chains], (-1, 2)).T
    except Exception as error:  # its files have several readers
        raise ModelError(
            f"{name} does not run as the verifier ({first_line(error)}). The bundle is as it was; copy it again."
        ) from error
    tally = f"prefers the right chain to a wrong one for {(right > wrong).sum()} of {len(right)} held-out questions"
    if not (right > wrong).mean() >= MIN_SHARE:
        raise ModelError(
            f"{name} {tally}, which chance could do. The bundle is as it was; "
            "tune a verifier with `geosdk train policy`, or choose another."
        )
    notes = [f"It {tally}, with mean probabilities of {right.mean():.2f} and {wrong.mean():.2f}."]
    if right.mean() - wrong.mean() < TUNED_FROM:
        notes.append(
            "It is not tuned on chains: `ask` will be less sure of right answers, and prune few wrong ones. "
            "Compare with `geosdk eval ask`; `geosdk train policy` tunes one."
        )
    return notes


def write_cross_encoder(staging: ExportStaging, source: ModelSource, chains: Sequence[str]) -> tuple[float, list[str]]:
    """Write the part. ``chains`` are right and wrong in turn, and its head is fitted to them."""
    from transformers import AutoModelForSequenceClassification
    from transformers.models.auto import modeling_auto as known

    encoders = (
        known.MODEL_FOR_MASKED_LM_MAPPING_NAMES.keys() - known.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.keys()
    )
    architecture(source, "verifier", encoders, "a BERT-like cross-encoder")
    model, tokenizer = load_model(source, AutoModelForSequenceClassification), load_tokenizer(source)
    signs = _label_signs(source, model.config.id2label)
    with loading(source), torch.no_grad():
        plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        pairs = [
            tokenizer(*chain.rsplit(f" {SEPARATOR} ", 1), return_tensors="pt") for chain in chains[:COMPARED_PAIRS]
        ]
        reference = np.array([float(model(**pair)["logits"][0] @ signs) for pair in pairs])
    has_segments = "token_type_ids" in pairs[0] and bool(pairs[0]["token_type_ids"].any())

    def forward(ids: Tensor, mask: Tensor) -> Any:
        inputs = {"input_ids": ids.long(), "attention_mask": mask.long()}
        if has_segments:  # the second begins after the first separator
            separators = (ids == tokenizer.sep_token_id).long()
            inputs["token_type_ids"] = (separators.cumsum(1) > separators).long()
        return (model(**inputs)["logits"] * signs).sum(dim=1)[:, None, None]

    plain.no_padding()
    plain.no_truncation()
    (staging.part / TOKENIZER_FILE).write_text(plain.to_str(), encoding="utf-8")
    feeds = [text_feed(pair_ids(plain, chain)) for chain in chains]
    # Centred: scores that are all far below zero would have a high cosine, whatever their order.
    check = ParityCheck(
        feeds[:COMPARED_PAIRS], reference - reference.mean(), lambda outputs: _scores(outputs) - reference.mean()
    )
    written = write_graph(staging, Network(source.name, model, forward, ["states"], "text-classification"), check)
    session = OnnxSession(staging.part / GRAPH_FILE, staging.compute)
    save_file(_head(_scores([session.run(**feed) for feed in feeds])), staging.part / HEAD_FILE)
    return written


def _label_signs(source: ModelSource, labels: dict[int, str]) -> Tensor:
    """The score is the logit of the label that means "right", less the mean of the others."""
    entailing = [index for index, label in labels.items() if label.lower().startswith("entail")]
    if len(labels) > 2 and not entailing:
        raise ModelError(
            f"{source.name} has {len(labels)} labels, and none is entailment; choose a model that scores a pair."
        )
    signs = torch.full([len(labels)], -1 / max(len(labels) - 1, 1))
    signs[entailing[0] if entailing else -1] = 1
    return signs


def _scores(outputs: Outputs) -> NDArray[np.float64]:
    return np.array([its[0].item() for its in outputs])


def _head(scores: NDArray[np.float64]) -> dict[str, NDArray[np.float32]]:
    """Platt's scaling: a search model's own scores would prune every chain, and a lenient one's none.

    The slope is positive, so a model that prefers wrong chains still does, and is refused.
    """
    standard = (scores - scores.mean()) / scores.std()
    fitted = fit_logistic(standard[:, None], np.arange(len(scores)) % 2 == 0, 1.0)
    slope = max(fitted.weights[0], MIN_SLOPE) / scores.std()
    return {
        "weight": np.array([[slope]], np.float32),
        "bias": np.array([fitted.bias - slope * scores.mean()], np.float32),
    }
