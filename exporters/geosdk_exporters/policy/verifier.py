"""Tuning the cross-encoder to tell right chains from the policy's own wrong branches."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from geosdk.reason.program.syntax import STOP, Call
from geosdk.reason.program.values import Sort
from geosdk.reason.verifier import HEAD_FILE, pair_text
from geosdk_exporters.checkpoints import Curve, resume, save_checkpoint
from geosdk_exporters.minilm import WIDTH, AdaptedMiniLM
from geosdk_exporters.policy.batches import WORDS, load_tokenizer, padded
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.growth import Found
from geosdk_exporters.policy.network import PolicyNetwork
from geosdk_exporters.policy.readings import reading
from geosdk_exporters.policy.sampling import sample
from geosdk_exporters.policy.templates import Template

BATCH = 64
ROUND_UPDATES = 100
LEARNING_RATE = 8e-4
# The policy is seldom wrong on its own training questions, so it is made to stray.
TEMPERATURE = 2.5
DRAWS = 4
FOUND_SHARE = 0.12
PREFIX_SHARE = 0.3
# It never strays from "most" to "least" or from "north" to "south", so those mistakes are made for it.
SLIP_SHARE = 0.5
SLIPPERY = (
    Sort.ORDER
    | Sort.COMPARISON
    | Sort.DIRECTION
    | Sort.FEELING
    | Sort.MEASURE
    | Sort.NUMBER_RELATION
    | Sort.SUN_EVENT
    | Sort.PHRASE
)
Pair = tuple[str, float]


class VerifierNetwork(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.tokenizer = load_tokenizer(str(backbone / "tokenizer.json"))
        self.encoder = AdaptedMiniLM(backbone)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, texts: Sequence[str]) -> Tensor:
        tokens = padded([encoding.ids for encoding in self.tokenizer.encode_batch(texts)])
        scores: Tensor = self.head(self.encoder(tokens.to(self.head.weight.device))[1])[:, 0]
        return scores

    def load(self, folder: Path) -> None:
        self.encoder.load(folder)
        self.head.load_state_dict(load_file(folder / HEAD_FILE))

    def export(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.encoder.export(folder)
        save_file({name: value.cpu() for name, value in self.head.state_dict().items()}, folder / HEAD_FILE)


def tune_verifier(
    verifier: VerifierNetwork,
    policy: PolicyNetwork,
    templates: Sequence[Template],
    found: Found,
    checkpoint: Path,
    *,
    updates: int,
    seed: int,
) -> Curve:
    """Train in place, and return the learning curve."""
    policy.eval()
    phrases = [template for template in templates if template.kind]
    questions = [template for template in templates if not template.kind and not template.held_out]
    parameters = [parameter for parameter in verifier.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02)
    curve = resume(checkpoint, verifier, optimiser)
    done = int(curve[-1]["updates"]) if curve else 0
    with tqdm(total=updates, initial=done, desc="Verifier", unit=" updates", mininterval=2) as progress:
        while done < updates:
            torch.manual_seed(seed + done)
            shuffler, count = random.Random(seed + done), min(ROUND_UPDATES, updates - done) * BATCH
            pairs = _found_pairs(found, int(count * FOUND_SHARE), shuffler)
            expander = Expander(questions, phrases, seed + done)
            while len(pairs) < count:
                pairs += _strayed_pairs(policy, expander.draw(4 * BATCH), shuffler)
            pairs = sorted(pairs[:count], key=lambda pair: len(pair[0]))
            losses = []
            for start in shuffler.sample(range(0, count, BATCH), count // BATCH):
                done += 1
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(done / (0.05 * updates), 1.02 - done / updates)
                texts, labels = zip(*pairs[start : start + BATCH], strict=True)
                scores = verifier(texts)
                loss = functional.binary_cross_entropy_with_logits(scores, scores.new_tensor(labels))
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.step()
                losses.append(loss.item())
                progress.update()
            curve.append({"updates": done, "loss": sum(losses) / len(losses)})
            progress.set_postfix(curve[-1])
            save_checkpoint(checkpoint, verifier, optimiser, curve)
    return curve


def _strayed_pairs(policy: PolicyNetwork, golds: Sequence[Example], shuffler: random.Random) -> Iterator[Pair]:
    """Each right chain, and one that the policy might have written instead; now and then only their first steps."""
    for gold, drawn in zip(
        golds, sample(policy, golds, copies=DRAWS, temperature=TEMPERATURE, declines=False), strict=True
    ):
        meant, is_declined = reading(gold.program), gold.program[0].name == "decline"
        rights = [gold.program, *(it.program for it in drawn if reading(it.program) == meant)]
        right = (*shuffler.choice(rights), STOP)
        strays = [(*it.program, STOP) for it in drawn if it.program not in rights]
        if shuffler.random() < SLIP_SHARE:
            strays = [(*it, STOP) for it in _slips(gold.program, shuffler) if reading(it) != meant] or strays
        is_prefix = shuffler.random() < PREFIX_SHARE
        if not is_declined:
            yield (pair_text(gold.text, right[: shuffler.randrange(1, len(right))] if is_prefix else right), 1.0)
        for stray in strays[:1]:
            # A beginning is wrong once it has a step that the right chain has nowhere.
            astray = next((index for index, call in enumerate(stray) if call not in right), len(stray))
            cut = shuffler.randint(astray, len(stray)) + 1 if is_prefix else len(stray)
            yield pair_text(gold.text, stray[:cut]), 0.0


def _slips(program: tuple[Call, ...], shuffler: random.Random) -> Iterator[tuple[Call, ...]]:
    """The program with one keyword or measure exchanged for another, if it has one."""
    spots = [
        (step, place, symbol)
        for step, call in enumerate(program)
        for place, symbol in enumerate(call.symbols)
        if symbol.sort & SLIPPERY and symbol.index is None
    ]
    keywords = [spot for spot in spots if spot[2].sort != Sort.NUMBER_RELATION]
    if spots:
        step, place, symbol = shuffler.choice([*spots, *keywords * 2])
        other = shuffler.choice([word for word in WORDS if word.sort == symbol.sort and word != symbol])
        symbols = program[step].symbols
        yield (*program[:step], Call((*symbols[:place], other, *symbols[place + 1 :])), *program[step + 1 :])


def _found_pairs(found: Found, count: int, shuffler: random.Random) -> list[Pair]:
    """Twice as many right chains as wrong ones: some "wrong" ones differ only from a gold answer that has aged."""
    pairs = []
    for examples, label, share in ((found.right, 1.0, 2 / 3), (found.wrong, 0.0, 1 / 3)):
        for example in shuffler.sample(examples, min(len(examples), int(count * share))):
            if example.program[0].name != "decline":
                pairs.append((pair_text(example.text, (*example.program, STOP)), label))
    return pairs
