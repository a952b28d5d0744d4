"""Growing the warm-up set with chains that reach the gold answers of people's own questions (GeoVQA, section 2.2)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import torch
from tqdm import tqdm

from geosdk.reason.linking.mentions import MARK
from geosdk.reason.operators import Trait
from geosdk.reason.program.syntax import Call, Symbol
from geosdk.reason.program.values import Sort
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.network import PolicyNetwork
from geosdk_exporters.policy.sampling import sample

if TYPE_CHECKING:
    from geosdk_exporters.policy.labelled import Labelled

DRAWS = 32
TEMPERATURE = 2.0
MAX_TRIED = 8
QUESTIONS_AT_ONCE = 16


@dataclass
class Found:
    """Chains that reached the gold answer, and chains that gave another."""

    right: list[Example] = field(default_factory=list)
    wrong: list[Example] = field(default_factory=list)

    def save(self, path: Path) -> None:
        rows = {
            name: [
                [
                    it.text,
                    it.mention_sorts,
                    [call.symbols for call in it.program],
                    None if it.meaning is None else sorted(it.meaning),
                ]
                for it in examples
            ]
            for name, examples in vars(self).items()
        }
        path.with_suffix(".new").write_text(json.dumps(rows), encoding="utf-8")
        path.with_suffix(".new").replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        def example(
            text: str, sorts: list[int], calls: list[list[tuple[int, str, int | None]]], meaning: list[int] | None
        ) -> Example:
            program = (Call(tuple(Symbol(Sort(sort), name, index) for sort, name, index in call)) for call in calls)
            return Example(
                text, tuple(map(Sort, sorts)), tuple(program), None if meaning is None else frozenset(meaning)
            )

        return cls(**{name: [example(*row) for row in rows] for name, rows in json.loads(path.read_bytes()).items()})


def find_chains(network: PolicyNetwork, questions: Sequence["Labelled"], seed: int) -> Found:
    """Try the likeliest of many drawn programs in turn, until one reaches the gold answer.

    A question with a labelled program needs no search.
    """
    torch.manual_seed(seed)
    network.eval()
    found = Found([question.taught for question in questions if question.taught])
    questions = [question for question in questions if not question.label]
    for start in tqdm(range(0, len(questions), QUESTIONS_AT_ONCE), "Searching", unit_scale=QUESTIONS_AT_ONCE):
        group = questions[start : start + QUESTIONS_AT_ONCE]
        examples = [question.example for question in group]
        drawn = sample(network, examples, copies=DRAWS, temperature=TEMPERATURE, declines=False)
        for question, programs in zip(group, drawn, strict=True):
            for turn, candidate in enumerate(list(dict.fromkeys(programs))[:MAX_TRIED]):
                verdict, _ = question.run(candidate.program)
                if verdict == "wrong":
                    found.wrong.append(candidate)
                elif verdict == "right" and (turn == 0 or _is_no_fluke(candidate)):
                    found.right.append(_tagged(candidate) if _is_no_fluke(candidate) else candidate)
                    break
            question.outcomes.clear()
            question.setting.fetched.clear()
    return found


def _tagged(example: Example) -> Example:
    """A chain that takes every mention and reaches the gold answer has left nothing out."""
    return replace(example, meaning=frozenset(at for at, word in enumerate(example.text.split()) if word == MARK))


def _is_no_fluke(example: Example) -> bool:
    """A yes, a count or one of two is often right by chance, and so is a chain that skips part of the question."""
    used = {symbol.index for call in example.program for symbol in call.arguments if symbol.name == "@"}
    last = example.program[-1]
    is_guessable = last.gives == Sort.TRUTH or Trait.GUESSABLE in last.traits
    return not is_guessable and len(used) == len(example.mention_sorts)
