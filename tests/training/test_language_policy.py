"""SmolLM2 as the policy: a few real updates, then GGUF."""

import json
import math

import pytest

torch = pytest.importorskip("torch", reason="training needs the export extra")
pytest.importorskip("llama_cpp", reason="language models need the llm extra")

from small_models import linked_copy

from geosdk import GeoReasoner
from geosdk.reason.program.syntax import STOP
from geosdk_exporters.export.hub import open_source
from geosdk_exporters.export.policy import export_language_policy, is_language_policy
from geosdk_exporters.policy import language_training, ppo, warmup
from geosdk_exporters.policy.causal import CausalLearner
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.templates import read_templates
from geosdk_exporters.policy.training import Updates

SMOL_LM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATES = list(read_templates())
CAPITALS = [it for it in TEMPLATES if not it.kind and it.program == ("follow", ("at", "country", "here"), "capital")]
PHRASES = [it for it in TEMPLATES if it.kind]
HELD_OUT = [it for it in TEMPLATES if it.held_out and not it.kind]
QUESTION = {"question": "What is the capital of this country?", "at": [60.17, 24.94], "answers": ["Helsinki"]}


@pytest.fixture(scope="module")
def trained(bundle_path, tmp_path_factory):
    """One kind of question, which a dozen updates can teach."""
    out = tmp_path_factory.mktemp("policy")
    (out / "set.jsonl").write_text(json.dumps(QUESTION))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language_training, "read_templates", lambda: [*CAPITALS, *PHRASES, *HELD_OUT])
        for module, name, value in [(warmup, "BATCH", 16), (warmup, "ROUND_UPDATES", 48), (ppo, "REHEARSED", 8)]:
            patch.setattr(module, name, value)
        updates = Updates(warm_up=18, ppo=1)
        card = language_training.train(SMOL_LM, out, questions=[out / "set.jsonl"], bundle=bundle_path, updates=updates)
    bundle = linked_copy(bundle_path, out / "bundle")
    return out, card, export_language_policy(str(out), bundle, precision="fp32"), bundle


def test_loss_falls_ppo_runs_and_fp32_matches_pytorch(trained):
    out, card, exported, _ = trained
    assert card["warm-up"][-1]["loss"] < card["warm-up"][0]["loss"] / 2
    assert card["ppo"][-1]["right"] > 0
    assert (is_language_policy(str(out)), exported.cosine >= 0.9999) == (True, True)


def test_gguf_policy_answers_through_the_graph(trained):
    with GeoReasoner(trained[3]) as geo:
        answer = geo.ask(QUESTION["question"], at=(-12.05, -77.04))
    assert (answer.values, len(answer.steps)) == (["Lima"], 2)


def test_gguf_policy_gives_the_probabilities_that_training_gives(trained):
    example = Expander(CAPITALS, PHRASES, 0).expand(CAPITALS[0])
    with open_source(trained[0] / "policy") as source, torch.no_grad():
        wanted = float(CausalLearner(source).turns([example]).log_probabilities.sum())
    with GeoReasoner(trained[3]) as geo:
        policy = geo._engine.asker().policy
        plan = policy.begin(example.text, example.mention_sorts)
        for call in (*example.program, STOP):
            plan = next(it for it in policy.next_steps(plan, 100, math.exp(wanted - 1)) if it.program[-1] == call)
    assert math.log(plan.probability) == pytest.approx(wanted, abs=0.05)
