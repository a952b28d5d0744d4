"""``geosdk train policy --model``: the warm-up and PPO on a causal language model, with the bundle's verifier."""

import json
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from geosdk.knowledge.base import KnowledgeBase
from geosdk.reason.asker import Asker
from geosdk.reason.policy import WORDS_FILE
from geosdk.setup.bundle import Bundle
from geosdk_exporters.export.hub import open_source
from geosdk_exporters.policy.causal import CausalLearner
from geosdk_exporters.policy.export import ordinary_words
from geosdk_exporters.policy.labelled import read_labelled, split_questions
from geosdk_exporters.policy.ppo import reinforce, step_scores_of
from geosdk_exporters.policy.templates import read_templates
from geosdk_exporters.policy.training import Updates
from geosdk_exporters.policy.warmup import warm_up
from geosdk_exporters.prompts import save_merged
from geosdk_runtime.onnx.session import Compute

LEARNING_RATE = 1e-3


def train(
    model: str,
    out: Path,
    *,
    questions: Sequence[Path] = (),
    bundle: Path | None = None,
    updates: Updates | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write the merged model to ``out/policy``, and return its card. PPO needs ``questions`` with gold answers."""
    if threads:
        torch.set_num_threads(threads)
    torch.manual_seed(seed)
    updates, templates, (learned, _) = updates or Updates(), list(read_templates()), split_questions(questions)
    with open_source(model) as source:
        learner = CausalLearner(source)
        inputs = zlib.crc32(repr((source.name, templates, learned, updates, seed)).encode())
        checkpoints = out / "stages" / f"checkpoints-{inputs:08x}"
        card: dict[str, Any] = {"backbone": source.name, "seed": seed, "labelled": [path.name for path in questions]}
        card["warm-up"] = warm_up(
            learner, templates, checkpoints / "warm-up.safetensors",
            updates=updates.warm_up, seed=seed, learning_rate=LEARNING_RATE,
        )  # fmt: skip
        if learned:
            with (
                closing(Bundle(bundle).open()) as opened,
                closing(KnowledgeBase(opened.part("knowledge"))) as knowledge,
            ):
                asker = Asker(opened, knowledge, Compute("cpu", threads))
                card["ppo"] = reinforce(
                    learner, read_labelled(asker, learned), templates, step_scores_of(asker),
                    checkpoints / "ppo.safetensors", updates=updates.ppo, seed=seed,
                )  # fmt: skip
        save_merged(learner.model, source, out / "policy")
    (out / "policy" / WORDS_FILE).write_text("\n".join(ordinary_words(templates)) + "\n", encoding="utf-8")
    (out / "policy" / "card.json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
    return card
