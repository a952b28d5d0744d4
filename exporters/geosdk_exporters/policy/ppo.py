"""Reinforcing the policy with PPO on the verifier's scores and the final verdict (GeoVQA, equations 2-9)."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from geosdk.reason.asker import Asker
from geosdk_exporters.checkpoints import Curve, resume, save_checkpoint
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.labelled import Labelled
from geosdk_exporters.policy.learner import Learner
from geosdk_exporters.policy.templates import Template

# From the paper (section 3.5 and the appendix).
VALUE_WEIGHT = 0.5
RELEVANCE_WEIGHT = 0.5
REWARD_WINDOW = 500
# PPO's usual values (Schulman et al., "Proximal Policy Optimization Algorithms").
DISCOUNT = 0.99
GAE_LAMBDA = 0.95
CLIP = 0.2
ENTROPY_WEIGHT = 0.01
# Ours. A wrong answer is worse than none, and no sum of step rewards outweighs the verdict.
VERDICT_REWARDS = {"right": 1.0, "declined": 0.0, "wrong": -1.5}
STEP_REWARD_WEIGHT = 0.05
LEARNING_RATE = 6e-5
VALUE_LEARNING_RATE = 2e-3
QUESTIONS = 24
COPIES = 4
EPOCHS = 2
# The labelled questions are all quiz questions; rehearsing the templates keeps travellers' questions understood.
REHEARSED = 48
ROUND_UPDATES = 20
StepScores = Callable[[Labelled, Example], list[tuple[float, float] | None]]


class ActorCritic(nn.Module):
    def __init__(self, policy: Learner) -> None:
        super().__init__()
        self.policy = policy
        self.value = nn.Sequential(
            nn.LayerNorm(policy.width), nn.Linear(policy.width, 128), nn.GELU(), nn.Linear(128, 1)
        )


def advantages(rewards: Tensor, values: Tensor, present: Tensor) -> Tensor:
    """Generalised advantage estimation, over episodes in rows."""
    values = values * present
    residuals = rewards + DISCOUNT * nn.functional.pad(values[:, 1:], (0, 1)) - values
    estimates = residuals.clone()
    for turn in range(rewards.shape[1] - 2, -1, -1):
        estimates[:, turn] += DISCOUNT * GAE_LAMBDA * estimates[:, turn + 1]
    return estimates * present


def reinforce(
    policy: Learner,
    questions: Sequence[Labelled],
    templates: Sequence[Template],
    step_scores: StepScores,
    checkpoint: Path,
    *,
    updates: int,
    seed: int,
) -> Curve:
    """Train in place. ``step_scores`` gives each step's mean relevance and correctness, if it fetched clues."""
    torch.manual_seed(seed)
    model = ActorCritic(policy).to(policy.device).eval()  # dropout would make the ratios noisy
    tuned = [parameter for parameter in policy.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": tuned},
        {"params": list(model.value.parameters()), "lr": VALUE_LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0)
    curve = resume(checkpoint, model, optimiser)
    phrases = [template for template in templates if template.kind]
    rehearsed = [template for template in templates if not template.kind and not template.held_out]
    round_updates = policy.some_of(ROUND_UPDATES)
    for first in tqdm(range(int(curve[-1]["updates"]) if curve else 0, updates, round_updates), "PPO", unit=" rounds"):
        torch.manual_seed(seed + first)
        shuffler, expander = random.Random(seed + first), Expander(rehearsed, phrases, seed + first)
        window: deque[float] = deque(maxlen=REWARD_WINDOW)
        verdicts: list[str] = []
        for _ in range(min(round_updates, updates - first)):
            group = shuffler.sample(questions, min(policy.some_of(QUESTIONS), len(questions)))
            drawn = policy.draw([question.example for question in group], copies=COPIES)
            episodes = [(question, it) for question, examples in zip(group, drawn, strict=True) for it in examples]
            if not episodes:  # a policy that has hardly been warmed up may finish no program
                continue
            verdicts += [question.run(example.program)[0] for question, example in episodes]
            rewards = _rewards(episodes, step_scores, window)
            _update(model, optimiser, [example for _, example in episodes], rewards, expander)
        shares = {verdict: verdicts.count(verdict) / max(len(verdicts), 1) for verdict in VERDICT_REWARDS}
        reward = sum(VERDICT_REWARDS[verdict] * share for verdict, share in shares.items())
        curve.append({"updates": min(first + round_updates, updates), "reward": reward, **shares})
        save_checkpoint(checkpoint, model, optimiser, curve)
    return curve


def step_scores_of(asker: Asker) -> StepScores:
    known: dict[tuple[str, Example], list[tuple[float, float] | None]] = {}

    def scores(question: Labelled, example: Example) -> list[tuple[float, float] | None]:
        if (key := (question.text, example)) not in known:
            known[key] = [None] * len(example.program)
            for index, link in enumerate(question.run(example.program)[1]):
                if link.hop.rows:
                    correctness = asker.verifier.correctness(example.text, example.program[: index + 1])
                    facts = asker.verifier.scored(question.text, link, correctness).facts
                    known[key][index] = fmean(fact.relevance for fact in facts), correctness
        return known[key]

    return scores


def _rewards(
    episodes: Sequence[tuple[Labelled, Example]], step_scores: StepScores, window: deque[float]
) -> list[list[float]]:
    """One reward a symbol: a step's z-scored verifier reward on its last symbol, and the verdict on ``stop``."""
    raw = [
        [it and RELEVANCE_WEIGHT * it[0] + (1 - RELEVANCE_WEIGHT) * it[1] for it in step_scores(*episode)]
        for episode in episodes
    ]
    window.extend(score for scores in raw for score in scores if score is not None)
    mean, spread = (fmean(window), pstdev(window) + 1e-6) if window else (0, 1)
    rewards = []
    for (question, example), scores in zip(episodes, raw, strict=True):
        row: list[float] = []
        for call, score in zip(example.program, scores, strict=True):
            row += [
                *[0.0] * len(call.arguments),
                0.0 if score is None else STEP_REWARD_WEIGHT * (score - mean) / spread,
            ]
        rewards.append([*row, VERDICT_REWARDS[question.run(example.program)[0]]])
    return rewards


def _update(
    model: ActorCritic,
    optimiser: torch.optim.Optimizer,
    episodes: Sequence[Example],
    rows: Sequence[Sequence[float]],
    expander: Expander,
) -> None:
    policy, longest = model.policy, max(map(len, rows))
    rewards = torch.tensor([[*row, *[0.0] * (longest - len(row))] for row in rows], device=policy.device)
    for epoch in range(EPOCHS):
        turns = policy.turns(episodes)
        taken, values, present = (
            turns.log_probabilities,
            model.value(turns.states.detach())[..., 0],
            turns.present.float(),
        )
        if epoch == 0:
            before, gains = taken.detach(), advantages(rewards, values.detach(), present)
            returns = gains + values.detach()
        ratio = (taken - before).exp()
        clipped = torch.minimum(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains)
        per_turn = -clipped - ENTROPY_WEIGHT * turns.entropies + VALUE_WEIGHT * (values - returns) ** 2
        rehearsal = policy.turns(expander.draw(policy.some_of(REHEARSED)))
        loss = (per_turn * present).sum(1).mean() - rehearsal.log_probabilities.sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        for group in optimiser.param_groups:
            nn.utils.clip_grad_norm_(group["params"], 1.0)
        optimiser.step()
