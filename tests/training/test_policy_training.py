import json
import math

import pytest

torch = pytest.importorskip("torch", reason="training needs the export extra")

from geosdk.reason.policy import Policy
from geosdk.reason.program.syntax import STOP
from geosdk.reason.text_encoder import ADAPTER_FILE, TextEncoder
from geosdk.setup.models import adapted_weights
from geosdk.setup.parts import SHIPPED, policy_recipe, reader_recipe
from geosdk.storage.change import change
from geosdk_exporters.checkpoints import resume
from geosdk_exporters.minilm import AdaptedMiniLM, load_bert
from geosdk_exporters.policy import labelled, verifier, warmup
from geosdk_exporters.policy.batches import collate
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.network import PolicyNetwork, chosen
from geosdk_exporters.policy.ppo import advantages
from geosdk_exporters.policy.readings import reading
from geosdk_exporters.policy.templates import parse, read_templates
from geosdk_exporters.policy.training import Updates, backbone_folder, train
from geosdk_runtime.onnx.session import Compute

UPDATES = Updates(warm_up=24, growth=2, verifier=2, ppo=2)
QUESTIONS = [
    {"question": f"What is the capital of {country}?", "answers": [capital]}
    for country, capital in [("Peru", "Lima"), ("Kenya", "Nairobi"), ("Chile", "Santiago"), ("Ghana", "Accra")]
]


@pytest.fixture(scope="module", autouse=True)
def small_run():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BATCH": 16, "ROUND_UPDATES": 8, "HELD_OUT_EXAMPLES": 64}.items():
            patch.setattr(warmup, name, value)
        patch.setattr(verifier, "BATCH", 8)
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory, small_run):
    out = tmp_path_factory.mktemp("trained")
    return out, train(out, updates=UPDATES, threads=1)


def test_warm_up_lowers_the_held_out_loss(trained):
    curve = trained[1]["warm-up"]
    assert curve[-1]["held_out_loss"] < curve[0]["held_out_loss"]


def test_labelled_questions_add_growth_and_ppo_and_the_best_stage_is_kept(bundle_path, tmp_path, monkeypatch):
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))
    monkeypatch.setattr(labelled, "VALIDATION", tmp_path / "set.jsonl")
    card = train(tmp_path / "out", questions=[tmp_path / "set.jsonl"], bundle=bundle_path, updates=UPDATES, threads=1)
    rewards = {stage: figures["reward"] for stage, figures in card["validation"].items()}
    assert (list(rewards), rewards[card["shipped"]]) == (["warm-up", "growth", "ppo"], max(rewards.values()))
    adapters = [tmp_path / "out" / "stages" / stage / "policy" / "adapter.safetensors" for stage in rewards]
    assert len({path.read_bytes() for path in adapters}) == 3


def test_advantage_is_the_discounted_reward_less_the_value():
    rewards, values = torch.tensor([[0.0, 1.0, 0.0]]), torch.tensor([[0.2, 0.5, 9.0]])
    first = 0.99 * 0.5 - 0.2 + 0.99 * 0.95 * 0.5
    gains = advantages(rewards, values, present=torch.tensor([[1.0, 1.0, 0.0]]))
    assert gains[0].tolist() == pytest.approx([first, 0.5, 0])


def test_stopped_run_resumes_to_the_same_weights(trained, tmp_path, monkeypatch):
    save = warmup.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(warmup, "save_checkpoint", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path, updates=UPDATES, threads=1)
    assert train(tmp_path, updates=UPDATES, threads=1) == trained[1]
    adapters = [(out / "policy" / "adapter.safetensors").read_bytes() for out in (trained[0], tmp_path)]
    assert adapters[0] == adapters[1]


def test_policy_in_a_bundle_gives_the_probabilities_of_the_trained_network(trained, tmp_path):
    with change(tmp_path, repair=True) as pending:
        policy_recipe(trained[0] / "policy").make(pending)
        reader_recipe().make(pending)
    policy = Policy(pending.part("policy"), Compute(), TextEncoder(pending.part("reader"), Compute()))
    network = PolicyNetwork(backbone_folder()).eval()
    resume(next(trained[0].rglob("warm-up.safetensors")), network)
    templates = list(read_templates())
    question = next(
        it for it in templates if it.program == ("follow", ("at", "country", "here"), "capital") and not it.kind
    )
    example = Expander([question], [it for it in templates if it.kind], 0).expand(question)
    batch = collate([example], network.tokenizer)
    plan = policy.begin(example.text, example.mention_sorts)
    wanted = chosen(network(batch)[0], batch).sum().item()
    for call in (*example.program, STOP):
        steps = policy.next_steps(plan, 10**6, math.exp(wanted - 1))
        plan = next(longer for longer in steps if longer.program[-1] == call)
    assert math.log(plan.probability) == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize(
    ("program", "other", "is_same"),
    [
        ("follow(here, currency)", "follow(at(country, here), currency)", True),
        ("nearest(airport, here)", "nearest(airport, at(castle, here))", True),
        ("follow(at(country, here), size)", "follow(at(country, here), area)", True),
        ("follow(here, population)", "follow(at(country, here), population)", False),
        ("nearest(airport, here)", "nearest(airport, at(country, here))", False),
        ("follow(at(castle, here), built)", "follow(at(city, here), built)", False),
    ],
)
def test_verifier_is_not_taught_to_reject_another_form_of_the_right_chain(program, other, is_same):
    assert (reading(flatten(parse(program), {})) == reading(flatten(parse(other), {}))) == is_same


@pytest.mark.parametrize("role", ["policy", "verifier"])
def test_shipped_adapter_loads_for_further_training_and_exports_unchanged(role, tmp_path):
    encoder = AdaptedMiniLM(backbone_folder())
    encoder.load(SHIPPED / role)
    encoder.export(tmp_path)
    assert (tmp_path / ADAPTER_FILE).read_bytes() == (SHIPPED / role / ADAPTER_FILE).read_bytes()
    tokens = torch.tensor([[101, 2073, 2572, 1045, 102, 0, 0]])
    with adapted_weights(SHIPPED / role) as weights:
        merged = load_bert(weights)(input_ids=tokens[:, :5]).last_hidden_state.mean(1)
    assert torch.cosine_similarity(encoder(tokens)[1], merged).item() > 0.999
