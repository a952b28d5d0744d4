"""Drawing programs from the policy, many questions at a time."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from geosdk.reason.program.syntax import (
    MAX_MENTIONS,
    MAX_STEPS,
    STOP,
    Call,
    Symbol,
    expected,
    mention_symbol,
    result_symbol,
)
from geosdk.reason.program.values import Sort
from geosdk_exporters.minilm import WIDTH
from geosdk_exporters.policy.batches import WORDS, collate
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.network import BLOCKS, NEVER, STATE, PolicyNetwork


@torch.no_grad()
def sample(
    network: PolicyNetwork,
    questions: Sequence[Example],
    *,
    copies: int = 1,
    temperature: float = 1.0,
    declines: bool = True,
) -> list[list[Example]]:
    """Programs for each question, the likeliest first. One that runs out of arguments or of steps is left out."""
    device = network.fixed.device
    batch = collate([replace(question, program=()) for question in questions], network.tokenizer).to(device)
    memory, fed, words, mentions = network.read(batch)
    projected = network.decoder.project(memory)
    fed, mentions, blocked, sorts = (
        part.repeat_interleave(copies, 0) for part in (fed, mentions, batch.tokens == 0, batch.sorts)
    )
    likelihoods = fed.new_zeros(len(fed))
    pointed = torch.cat([mentions, mentions.new_zeros(len(fed), MAX_STEPS, WIDTH)], dim=1)
    state = fed.new_zeros(1, len(fed), BLOCKS * STATE)
    programs: list[tuple[Call, ...]] = [()] * len(fed)
    begun: list[tuple[Symbol, ...]] = [()] * len(fed)
    finished = []
    live = list(range(len(fed)))
    barred = Sort(0) if declines else Sort.DECLINE
    table = torch.cat([words, network.earlier])
    while live:
        rows = torch.tensor(live, device=device)
        read = [part[rows // copies] for part in projected]
        state[:, rows], query, ended = network.decoder.decode(fed[rows, None], state[:, rows], read, blocked[rows])
        if made := [(at, row) for at, row in enumerate(live) if programs[row] and not begun[row]]:
            places, makers = (list(column) for column in zip(*made, strict=True))
            slots = [MAX_MENTIONS + len(programs[row]) - 1 for row in makers]
            pointed[makers, slots] = ended[places, 0]
            sorts[makers, [len(WORDS) + slot for slot in slots]] = sorts.new_tensor(
                [programs[row][-1].gives for row in makers]
            )
        accepted = [(expected(programs[row], begun[row]) or Sort(0)) & ~barred for row in live]
        allowed = (sorts[rows] & sorts.new_tensor(accepted)[:, None]) != 0
        scores = torch.cat([query[:, 0] @ words.T, (pointed[rows] @ query.transpose(1, 2))[..., 0]], dim=1)
        scores = scores.masked_fill(~allowed, NEVER).log_softmax(-1)
        choices = torch.multinomial((scores / temperature).softmax(-1), 1)[:, 0]
        likelihoods[rows] += scores.gather(1, choices[:, None])[:, 0]
        index = choices - len(WORDS)
        back = choices.new_tensor([len(programs[row]) for row in live]) - 1 - (index - MAX_MENTIONS)
        tabled = table[torch.where(index >= MAX_MENTIONS, len(words) + back, choices).clamp(0, len(table) - 1)]
        is_mention = (index >= 0) & (index < MAX_MENTIONS)
        fed[rows] = torch.where(is_mention[:, None], pointed[rows, index.clamp(min=0)], tabled)
        still = []
        for row, choice in zip(live, torch.where(allowed.any(1), choices, -1).tolist(), strict=True):
            question = questions[row // copies]
            if choice < 0:
                continue
            begun[row] += (_symbol(choice, question, programs[row]),)
            if begun[row] == STOP.symbols:
                finished.append(row)
                continue
            if expected(programs[row], begun[row]) is None:
                programs[row], begun[row] = (*programs[row], Call(begun[row])), ()
            still.append(row)
        live = still
    drawn: list[list[Example]] = [[] for _ in questions]
    for row in sorted(finished, key=likelihoods.tolist().__getitem__, reverse=True):
        drawn[row // copies].append(replace(questions[row // copies], program=programs[row]))
    return drawn


def _symbol(choice: int, question: Example, program: Sequence[Call]) -> Symbol:
    index = choice - len(WORDS)
    if index < 0:
        return WORDS[choice]
    if index < MAX_MENTIONS:
        return mention_symbol(question.mention_sorts[index], index)
    return result_symbol(program[index - MAX_MENTIONS].gives, index - MAX_MENTIONS)
