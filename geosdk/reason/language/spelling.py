"""Programs as a causal language model writes them: a few tokens a symbol, among the well-typed symbols alone."""

from collections.abc import Callable, Mapping, Sequence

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

Tokens = tuple[int, ...]
MAX_TOKENS = 160


class Spelling:
    """``tokenise`` is the model's, so that training and the device spell alike."""

    def __init__(self, tokenise: Callable[[str], Sequence[int]]) -> None:
        self._tokenise = tokenise
        self._words = (*fixed_symbols(), *labelled_symbols())
        self._spelt: dict[Symbol, Tokens] = {}

    def opening(self, masked_question: str) -> Tokens:
        """The question with its mentions numbered. One that is too long loses its beginning."""
        first, *others = masked_question.split(MARK)
        numbered = first + "".join(f"{MARK}{number}{text}" for number, text in enumerate(others, 1))
        return (*self._tokenise(f"Question: {numbered}\nSteps:")[-MAX_TOKENS:],)

    def of(self, symbol: Symbol) -> Tokens:
        """It ends in a comma, so that no symbol's tokens begin another's."""
        if symbol not in self._spelt:
            words = "a " * (symbol.sort == Sort.CLASS) + str(symbol).replace("_", " ")  # a relation may have its name
            self._spelt[symbol] = (*self._tokenise(f" {words}"), *self._tokenise(","))
        return self._spelt[symbol]

    def options(
        self, mentions: Sequence[Sort], program: Sequence[Call], begun: Sequence[Symbol]
    ) -> dict[Tokens, Symbol]:
        """What may come next in a step that has ``begun``."""
        accepted = expected(program, begun) or Sort(0)
        pointed = [mention_symbol(sort, index) for index, sort in enumerate(mentions)]
        pointed += [result_symbol(call.gives, index) for index, call in enumerate(program)]
        return {self.of(symbol): symbol for symbol in (*self._words, *pointed) if symbol.sort & accepted}


def following(options: Mapping[Tokens, Symbol], written: Tokens) -> list[int]:
    """The tokens that can come after those ``written`` of a symbol."""
    return sorted({tokens[len(written)] for tokens in options if tokens[: len(written)] == written})
