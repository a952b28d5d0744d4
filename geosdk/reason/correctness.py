"""The cross-encoder: how likely a chain so far is the right reading of a question."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from geosdk.reason.mentions import MARK
from geosdk.reason.program import Call, Symbol
from geosdk.reason.text_encoder import TextEncoder
from geosdk.reason.values import Sort
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute

HEAD_FILE = "head.safetensors"
MOST_TOKENS = 192
SEPARATOR = "[SEP]"


def pair_text(masked_question: str, program: Sequence[Call]) -> str:
    """The question with its mentions numbered, then the steps in words. A whole chain ends in ``stop``."""
    numbers = count(1)
    question = re.sub(MARK, lambda _: f"{MARK}{next(numbers)}", masked_question)
    return f"{question} {SEPARATOR} {' ; '.join(' '.join(map(_word, call.symbols)) for call in program)}"


def pair_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    """A tokenizer without BERT's separator, such as RoBERTa's, joins the halves in its own way."""
    halves = text.rsplit(f" {SEPARATOR} ", 1) if tokenizer.token_to_id(SEPARATOR) is None else [text]
    return list(tokenizer.encode(*halves).ids)


def _word(symbol: Symbol) -> str:
    if symbol.index is not None:
        return str(symbol)
    if symbol.sort == Sort.CLASS:
        return KINDS[symbol.name].label
    return RELATIONS[symbol.name].label if "RELATION" in str(symbol.sort.name) else symbol.name.replace("_", " ")


class CorrectnessModel:
    """A linear head on the mean state. An exported classifier gives its score as one state, which the head scales."""

    def __init__(self, part: Part, compute: Compute) -> None:
        self._encoder = TextEncoder(part, compute, MOST_TOKENS)
        self._head = load_file(part.file(HEAD_FILE))

    def __call__(self, masked_question: str, program: Sequence[Call]) -> float:
        return self.of_pair(pair_text(masked_question, program))

    def of_pair(self, text: str) -> float:
        states = self._encoder.states(pair_ids(self._encoder.tokenizer, text))
        score = states.mean(axis=0) @ self._head["weight"][0] + self._head["bias"][0]
        return float((1 + np.tanh(score / 2)) / 2)
