"""The query policy as a tuned causal language model on llama.cpp. It can write only well-typed steps."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from geosdk.reason.language.spelling import Spelling, Tokens, following
from geosdk.reason.policy import WORDS_FILE
from geosdk.reason.program.syntax import Call, Symbol, expected
from geosdk.reason.program.values import Sort
from geosdk.reason.text_encoder import TextEncoder
from geosdk.storage.reader import Part
from geosdk_runtime.llama.model import MODEL_FILE, LanguageModel
from geosdk_runtime.onnx.session import Compute


@dataclass(frozen=True)
class Draft:
    """A program so far, with the tokens that spell it. ``probability`` is the whole program's."""

    program: tuple[Call, ...]
    probability: float
    mentions: tuple[Sort, ...]
    opening: Tokens
    written: Tokens = ()
    meanings: Sequence[float] = ()  # it has no tagger


class LanguagePolicy:
    def __init__(self, part: Part, compute: Compute, reader: TextEncoder) -> None:
        self._model = LanguageModel(part.file(MODEL_FILE, always_hash=True), compute)
        self._spelling, self._reader = Spelling(self._model.tokens), reader
        self.ordinary_words = frozenset(part.file(WORDS_FILE).read_text(encoding="utf-8").split())

    def is_word(self, word: str) -> bool:
        return self._reader.tokenizer.token_to_id(word) is not None

    def begin(self, masked_question: str, mention_sorts: Sequence[Sort]) -> Draft:
        return Draft((), 1.0, tuple(mention_sorts), self._spelling.opening(masked_question))

    def next_steps(self, plan: Draft, most: int, least_probability: float) -> list[Draft]:
        """The likeliest continuations by one whole step, best first."""
        turn = count()
        waiting: list[tuple[float, int, tuple[Symbol, ...], Tokens]] = [(-plan.probability, 0, (), plan.written)]
        found: list[Draft] = []
        while waiting and len(found) < most:
            cost, _, begun, written = heapq.heappop(waiting)
            if expected(plan.program, begun) is None:
                found.append(replace(plan, program=(*plan.program, Call(begun)), probability=-cost, written=written))
                continue
            options = self._spelling.options(plan.mentions, plan.program, begun)
            # No step takes the same place or figure twice.
            options = {tokens: symbol for tokens, symbol in options.items() if symbol not in begun}
            for tokens, probability in self._likely(options, plan.opening, written, (), -cost, least_probability):
                heapq.heappush(waiting, (-probability, next(turn), (*begun, options[tokens]), written + tokens))
        return found

    def _likely(
        self,
        options: dict[Tokens, Symbol],
        opening: Tokens,
        written: Tokens,
        part: Tokens,
        probability: float,
        least: float,
    ) -> Iterator[tuple[Tokens, float]]:
        """The options that begin with ``part``. The model is not asked where only one token can follow."""
        if part in options:
            yield part, probability
        elif tokens := following(options, part):
            scores = self._model.next_logits(opening, written + part)[tokens] if len(tokens) > 1 else np.zeros(1)
            shares = np.exp(scores - scores.max())
            for token, joint in zip(tokens, probability * shares / shares.sum(), strict=True):
                if joint >= least:
                    yield from self._likely(options, opening, written, (*part, token), float(joint), least)
