"""Examples as tensors."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import torch
from tokenizers import Tokenizer
from torch import Tensor

from geosdk.reason.linking.mentions import MARK
from geosdk.reason.program.syntax import (
    MAX_MENTIONS,
    MAX_STEPS,
    STOP,
    Symbol,
    expected,
    fixed_symbols,
    labelled_symbols,
)
from geosdk.reason.text_encoder import MAX_TOKENS
from geosdk_exporters.policy.examples import Example

# Examples are sorted by length within this many batches, so that little of a batch is padding.
POOL_BATCHES = 40
WORDS = [*fixed_symbols(), *labelled_symbols()]
_WORD_IDS = {symbol: index for index, symbol in enumerate(WORDS)}
_WORD_SORTS = [int(symbol.sort) for symbol in WORDS]


@dataclass(frozen=True)
class Batch:
    """Choices are numbered: the language's words, then the mentions, then the results. Padding is 0 or -1."""

    tokens: Tensor  # example x token
    marks: Tensor  # example x mention: the token of its mark
    tags: Tensor  # example x token: 1 where a word means something that is not yet taken, -1 where that is unknown
    sorts: Tensor  # example x choice
    targets: Tensor  # example x turn: the choice to make
    accepted: Tensor  # example x turn: the sorts that are well typed
    made: Tensor  # example x turn: how many results there are

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


def choice_of(symbol: Symbol) -> int:
    if symbol.index is None:
        return _WORD_IDS[symbol]
    return len(WORDS) + symbol.index + (MAX_MENTIONS if symbol.name == "#" else 0)


def load_tokenizer(path: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(path)
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS, direction="left")
    return tokenizer


def padded(rows: Sequence[Sequence[int]], fill: int = 0, width: int = 0) -> Tensor:
    width = max(width, *map(len, rows))
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows], dtype=torch.long)


def collate(examples: Sequence[Example], tokenizer: Tokenizer) -> Batch:
    encodings = tokenizer.encode_batch([example.text.split() for example in examples], is_pretokenized=True)
    tokens = [encoding.ids for encoding in encodings]
    tags = [_tags(example, encoding.word_ids) for example, encoding in zip(examples, encodings, strict=True)]
    mark = tokenizer.token_to_id(MARK)
    marks = [[index for index, token in enumerate(row) if token == mark] for row in tokens]
    mention_sorts = padded([example.mention_sorts for example in examples], width=MAX_MENTIONS)
    result_sorts = padded([[call.gives for call in example.program] for example in examples], width=MAX_STEPS)
    sorts = torch.cat([torch.tensor(_WORD_SORTS).expand(len(examples), -1), mention_sorts, result_sorts], dim=1)
    targets, accepted, made = zip(*(zip(*_turns(example), strict=True) for example in examples), strict=True)
    return Batch(
        padded(tokens),
        padded(marks, width=MAX_MENTIONS),
        padded(tags, -1),
        sorts,
        padded(targets, -1),
        padded(accepted),
        padded(made),
    )


def in_batches(examples: Sequence[Example], size: int, shuffler: random.Random) -> Iterator[Sequence[Example]]:
    for start in range(0, len(examples), size * POOL_BATCHES):
        pool = sorted(
            examples[start : start + size * POOL_BATCHES], key=lambda it: (len(it.program) // 2, len(it.text))
        )
        groups = [pool[index : index + size] for index in range(0, len(pool), size)]
        shuffler.shuffle(groups)
        yield from groups


def _tags(example: Example, word_ids: Sequence[int | None]) -> list[int]:
    """A word is tagged at its first token."""
    if example.meaning is None:
        return [-1] * len(word_ids)
    pairs = pairwise([None, *word_ids])
    return [-1 if word in (None, before) else int(word in example.meaning) for before, word in pairs]


def _turns(example: Example) -> Iterator[tuple[int, int, int]]:
    for count, call in enumerate((*example.program, STOP)):
        for position, symbol in enumerate(call.symbols):
            yield (choice_of(symbol), int(expected(example.program[:count], call.symbols[:position]) or 0), count)
