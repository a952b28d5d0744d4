"""The model-labelled programs of people's own questions. The questions stay in their sets; only their ids are here."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from geosdk.reason.accounting import words_of
from geosdk.reason.linking.mentions import Mention, masked
from geosdk.reason.program.syntax import mention_symbol
from geosdk_exporters.policy.examples import Example, IllTypedError, flatten
from geosdk_exporters.policy.templates import Tree, leaves, parse

PROGRAMS = Path(__file__).parent / "programs.jsonl"


@dataclass(frozen=True)
class Label:
    """The program quotes a word of each mention that it takes. ``untaken`` mean something that no step says."""

    program: Tree
    untaken: tuple[str, ...] = ()
    has_gold: bool = False  # the set's own answer was checked by people, so an answer that matches it is right too

    @property
    def is_answerable(self) -> bool:
        return self.program[0] != "decline" and not self.untaken

    def example(self, question: str, mentions: Sequence[Mention]) -> Example | None:
        """As the real linker reads the question; ``None`` where it has missed something that the program needs."""
        places = {}
        for leaf in leaves(self.program):
            span = _span(question, leaf[1:-1]) if leaf.startswith('"') else None
            for index, mention in enumerate(mentions):
                is_same_class = mention.mask == "kind" and mention.value.name == leaf
                if is_same_class or (span and mention.overlaps(*span)):
                    places[leaf] = mention_symbol(mention.sort, index)
        try:
            program = flatten(self.program, places)
        except IllTypedError:
            return None
        taken = {symbol.index for symbol in places.values()}
        untaken = [span for text in self.untaken if (span := _span(question, text))]
        text = masked(question, mentions)
        # Each word's place in the masked question is passed through as its meaning.
        meaning = frozenset(
            round(word.meaning) - 1
            for word in words_of(question, mentions, range(1, len(text.split()) + 1))
            if word.meaning
            and (word.mention in taken or any(word.start < end and start < word.end for start, end in untaken))
        )
        is_tagged = self.program[0] != "decline"
        return Example(text, tuple(mention.sort for mention in mentions), program, meaning if is_tagged else None)


def read_labels(path: Path = PROGRAMS) -> dict[str | None, Label]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {row["id"]: Label(parse(row["program"]), tuple(row.get("untaken", ())), "gold" in row) for row in rows}


def _span(question: str, words: str) -> tuple[int, int] | None:
    match = re.search(rf"(?<!\w){re.escape(words)}(?!\w)", question, re.I)
    return match.span() if match else None
