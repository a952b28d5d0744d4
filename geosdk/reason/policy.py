"""The query policy: it ranks the well-typed next steps, given the masked question and the steps so far."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from geosdk.errors import BundleError
from geosdk.reason.linking.mentions import MARK
from geosdk.reason.program.syntax import (
    Call,
    Symbol,
    expected,
    fixed_symbols,
    labelled_symbols,
    mention_symbol,
    result_symbol,
)
from geosdk.reason.program.values import Sort
from geosdk.reason.text_encoder import TextEncoder
from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute, OnnxSession

DECODER_FILE = "decoder.onnx"
SYMBOLS_FILE = "symbols.safetensors"
WORDS_FILE = "words.txt"
EARLIER = "earlier"
FROM_LABEL = "from_label"
TAGGER = "tagger"
Vector = NDArray[np.float32]


def symbol_key(symbol: Symbol) -> str:
    return f"{symbol.sort.name}:{symbol.name}"


@dataclass(frozen=True)
class Decoding:
    """A program so far, with all that the policy needs to go on from it. ``probability`` is the whole program's.

    ``meanings`` are the tagger's probabilities, one for each word of the masked question.
    """

    program: tuple[Call, ...]
    probability: float
    symbols: tuple[Symbol, ...]
    vectors: Vector
    memory: Vector
    state: Vector
    last: Vector
    meanings: Sequence[float]


class Policy:
    def __init__(self, part: Part, compute: Compute, reader: TextEncoder) -> None:
        """``reader`` is the untuned encoder, which reads the labels of relations and classes."""
        self._encoder = TextEncoder(part, compute, reader)
        # The decoder is too small to gain from a second thread.
        self._decoder = OnnxSession(part.file(DECODER_FILE), replace(compute, threads=1))
        self.ordinary_words = frozenset(part.file(WORDS_FILE).read_text(encoding="utf-8").split())
        trained, labelled = load_file(part.file(SYMBOLS_FILE)), labelled_symbols()
        fixed = fixed_symbols()
        missing = [symbol.name for symbol in fixed if symbol_key(symbol) not in trained]
        if missing := missing + ["the tagger"] * (TAGGER not in trained):
            raise BundleError(
                f"The bundle's policy was trained without {', '.join(missing[:5])}. Run `geosdk setup`; "
                "if the policy is your own, train it again with `geosdk train policy`, or run "
                "`geosdk export reset policy`."
            )
        self._earlier, self._tagger = trained[EARLIER], trained[TAGGER]
        self._symbols = (*fixed, *labelled)
        vectors = [trained[symbol_key(symbol)] for symbol in fixed]
        self._vectors = np.concatenate([vectors, reader.embed(list(labelled.values())) @ trained[FROM_LABEL]])

    def is_word(self, word: str) -> bool:
        """Whether the encoder has a token for the whole word, as it does for all common English ones."""
        return self._encoder.tokenizer.token_to_id(word) is not None

    def begin(self, masked_question: str, mention_sorts: Sequence[Sort]) -> Decoding:
        words = masked_question.split()
        encoding = self._encoder.tokenizer.encode(words, is_pretokenized=True)
        ids = encoding.ids
        memory, mark = self._encoder.states(ids), self._encoder.tokenizer.token_to_id(MARK)
        marks = [index for index, token in enumerate(ids) if token == mark]
        mentions = [mention_symbol(sort, index) for index, sort in enumerate(mention_sorts)]
        mentions, marks = mentions[max(len(mentions) - len(marks), 0) :], marks[: len(mentions)]
        state = np.zeros(self._decoder.input_shape("state")[-1], np.float32)
        vectors = np.concatenate([self._vectors, memory[marks]])
        tags = (1 + np.tanh((memory @ self._tagger[:-1] + self._tagger[-1]) / 2)) / 2
        # A word is tagged at its first token. One that was cut off, in a very long question, is small talk.
        first = dict(zip(reversed(encoding.word_ids), reversed(tags.tolist()), strict=True))
        meanings = [first.get(index, 0.0) for index in range(len(words))]
        symbols = (*self._symbols, *mentions)
        return Decoding((), 1.0, symbols, vectors, memory[None], state, memory.mean(axis=0), meanings)

    def next_steps(self, plan: Decoding, most: int, least_probability: float) -> list[Decoding]:
        """The likeliest continuations by one whole step, best first."""
        state, query, result = self._decode(plan, plan.last, plan.state)
        if plan.program:
            made = result_symbol(plan.program[-1].gives, len(plan.program) - 1)
            plan = replace(plan, symbols=(*plan.symbols, made), vectors=np.concatenate([plan.vectors, [result]]))
        sorts = np.array([symbol.sort for symbol in plan.symbols], np.int64)
        turn = count()
        begun: tuple[Symbol, ...] = ()
        waiting = [(-plan.probability, next(turn), begun, plan.last, state)]
        found: list[Decoding] = []
        while waiting and len(found) < most:
            cost, _, begun, last, state = heapq.heappop(waiting)
            accepted = expected(plan.program, begun)
            if accepted is None:
                found.append(
                    replace(plan, program=(*plan.program, Call(begun)), probability=-cost, state=state, last=last)
                )
                continue
            if begun:
                state, query, _ = self._decode(plan, last, state)
            options = np.flatnonzero(sorts & int(accepted))
            # No step takes the same place or figure twice.
            options = options[[plan.symbols[option] not in begun for option in options]] if begun else options
            scores = plan.vectors[options] @ query
            shares = np.exp(scores - scores.max(initial=-np.inf))
            for option, probability in zip(options, -cost * shares / shares.sum(), strict=True):
                if probability >= least_probability:
                    symbol, fed = plan.symbols[option], plan.vectors[option]
                    if symbol.name == "#":
                        fed = self._earlier[len(plan.symbols) - 1 - option]
                    heapq.heappush(waiting, (-float(probability), next(turn), (*begun, symbol), fed, state))
        return found

    def _decode(self, plan: Decoding, symbol: Vector, state: Vector) -> list[Vector]:
        return [
            out[0, 0]
            for out in self._decoder.run(symbol=symbol[None, None], state=state[None, None], memory=plan.memory)
        ]
