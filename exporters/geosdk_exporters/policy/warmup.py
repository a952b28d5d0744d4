"""The supervised warm-up: the negative log-likelihood of each program (GeoVQA, equation 1)."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from geosdk_exporters.checkpoints import resume, save_checkpoint
from geosdk_exporters.policy.batches import POOL_BATCHES, in_batches
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.learner import Learner
from geosdk_exporters.policy.templates import Template

BATCH = 64
LEARNING_RATE = 1.2e-3
FOUND_ONE_IN = 4
TAGGING_WEIGHT = 0.5
HELD_OUT_EXAMPLES = 1000
# The run is cut into rounds. Each draws its own examples from its own seed, so a run resumes exactly.
ROUND_UPDATES = 5 * POOL_BATCHES


def warm_up(
    network: Learner,
    templates: Sequence[Template],
    checkpoint: Path,
    *,
    updates: int,
    seed: int,
    found: Sequence[Example] = (),
    learning_rate: float = LEARNING_RATE,
) -> list[dict[str, float]]:
    """Train in place, and return the learning curve. ``found`` examples join those of the templates in each round."""
    batch, round_updates = network.some_of(BATCH), network.some_of(ROUND_UPDATES)
    phrases = [template for template in templates if template.kind]
    questions = [template for template in templates if not template.kind]
    trained = [template for template in questions if not template.held_out]
    held_out_count = min(HELD_OUT_EXAMPLES, round_updates * batch // 4)
    held_out = Expander((it for it in questions if it.held_out), phrases, seed).draw(held_out_count)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, learning_rate, betas=(0.9, 0.98), weight_decay=0.02)
    curve = resume(checkpoint, network, optimiser)
    done = int(curve[-1]["updates"]) if curve else 0
    with tqdm(total=updates, initial=done, desc="Warm-up", unit=" updates", mininterval=2) as progress:
        while done < updates:
            torch.manual_seed(seed + done)
            shuffler, count = random.Random(seed + done), min(round_updates, updates - done) * batch
            examples = shuffler.sample(found, min(len(found), count // FOUND_ONE_IN))
            examples += Expander(trained, phrases, seed + done + 1).draw(count - len(examples))
            shuffler.shuffle(examples)
            network.train()
            losses = []
            for group in in_batches(examples, batch, shuffler):
                done += 1
                optimiser.param_groups[0]["lr"] = learning_rate * min(done / (0.05 * updates), 1.02 - done / updates)
                turns = network.turns(group)
                loss = TAGGING_WEIGHT * turns.tagging_loss - turns.log_probabilities.sum(1).mean()
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.step()
                losses.append(loss.detach())
                progress.update()
            curve.append({"updates": done, "loss": float(torch.stack(losses).mean()), **measure(network, held_out)})
            progress.set_postfix(curve[-1])
            save_checkpoint(checkpoint, network, optimiser, curve)
    return curve


@torch.no_grad()
def measure(network: Learner, examples: Sequence[Example]) -> dict[str, float]:
    """The loss, and the share of programs written exactly as labelled."""
    network.eval()
    loss = exact = tagging = 0.0
    for group in in_batches(examples, network.some_of(BATCH), random.Random(0)):
        turns = network.turns(group)
        loss -= float(turns.log_probabilities.sum())
        tagging += float(turns.tagging_loss) * len(group)
        exact += float((turns.is_likeliest | ~turns.present).all(1).sum())
    totals = {"held_out_loss": loss, "held_out_exact": exact, "held_out_tagging_loss": tagging}
    return {name: total / len(examples) for name, total in totals.items()}
