"""``geosdk export policy``: a trained MiniLM policy as ONNX, or a tuned causal language model as GGUF."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import torch

from geosdk.errors import InputError, ModelError
from geosdk.reason.language.spelling import Spelling
from geosdk.reason.policy import DECODER_FILE, WORDS_FILE, Policy
from geosdk.reason.search import BRANCHES, MIN_PROBABILITY
from geosdk.reason.text_encoder import TextEncoder
from geosdk.setup.bundle import Bundle
from geosdk.setup.downloads import MINILM
from geosdk_exporters.export.adapter import trained_folder, trained_source, write_adapted
from geosdk_exporters.export.gguf.converter import convert
from geosdk_exporters.export.gguf.models import centred, own_part, size_of
from geosdk_exporters.export.hub import open_source
from geosdk_exporters.export.parity import Exported, Precision, check_parity
from geosdk_exporters.export.pretrained import first_line
from geosdk_exporters.export.questions import held_out_questions
from geosdk_exporters.export.staging import stage_export
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.prompts import Prompts, load_model
from geosdk_runtime.llama.backend import library
from geosdk_runtime.llama.model import MODEL_FILE, LanguageModel
from geosdk_runtime.onnx.session import Compute

MASKED_QUESTIONS = (
    "What is the capital of @ country ?",
    "Is @ city bigger than @ city ?",
    "Where is the nearest cafe?",
)


def export_policy(model: str, bundle: Bundle, *, precision: Precision = "int8", threads: int | None = None) -> Exported:
    """``model`` is training's ``--out``, or the ``policy`` folder in it. The small step decoder stays as it is."""
    if (trained := trained_folder(model, "policy", DECODER_FILE)) is None:
        raise InputError(f"{model} holds no trained policy; give the --out folder of `geosdk train policy`.")
    with stage_export("policy", bundle, precision, threads) as staging:
        questions, name = held_out_questions(), trained_source(trained)
        cosine, notes = write_adapted(staging, trained, [question.text for question in questions])
        reader = TextEncoder(staging.held.part("reader"), staging.compute)
        with staging.change() as pending:
            staging.recipe(name, MINILM.licence).make(pending, own=True)
            try:  # as `ask` will run it, before the change is committed
                right = _first_steps_right(Policy(pending.part("policy"), staging.compute, reader), questions)
            except Exception as error:  # its files have several readers
                raise ModelError(
                    f"The policy in {trained} does not run ({first_line(error)}). The bundle is as it was; "
                    "copy the folder again, or run `geosdk train policy` again."
                ) from error
        tried = f"The right first step is among its {BRANCHES} best for {right} of {len(questions)} held-out questions."
        return staging.report(name, cosine, [*notes, tried])


def _first_steps_right(policy: Policy, questions: Sequence[Example]) -> int:
    return sum(
        any(
            plan.program == question.program[:1]
            for plan in policy.next_steps(
                policy.begin(question.text, question.mention_sorts), BRANCHES, MIN_PROBABILITY
            )
        )
        for question in questions
    )


def is_language_policy(model: str) -> bool:
    return all((_folder(model) / name).is_file() for name in ("config.json", WORDS_FILE))


def export_language_policy(
    model: str, bundle: Bundle, *, precision: Precision = "int8", threads: int | None = None
) -> Exported:
    """``model`` is the ``--out`` of ``geosdk train policy --model``, or the ``policy`` folder in it."""
    library()
    with (
        open_source(_folder(model)) as source,
        own_part(bundle, "policy", source.name, source.licence, precision) as to,
    ):
        network, spelling = load_model(source), Spelling(Prompts(source).content)
        with torch.inference_mode():
            openings = (torch.tensor([spelling.opening(question)]) for question in MASKED_QUESTIONS)
            expected = centred([network(opening).logits[0, -1].numpy() for opening in openings])
        del network
        convert(source, to / MODEL_FILE, precision)
        with closing(LanguageModel(to / MODEL_FILE, Compute("cpu", threads))) as exported:
            spelling = Spelling(exported.tokens)
            logits = centred([exported.next_logits(spelling.opening(question), ()) for question in MASKED_QUESTIONS])
        cosine = check_parity(source.name, precision, logits, expected)
        shutil.copyfile(source.folder / WORDS_FILE, to / WORDS_FILE)
        size = size_of(to)
    return Exported(role="policy", source=source.name, precision=precision, size_bytes=size, cosine=cosine)


def _folder(model: str) -> Path:
    out = Path(model).expanduser()
    return out / "policy" if (out / "policy").is_dir() else out
