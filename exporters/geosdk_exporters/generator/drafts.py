"""Drawing questions from the policy's templates, with their names and numbers still open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_

from geosdk.reason.program.syntax import RELATION_SORTS
from geosdk.reason.program.values import Sort
from geosdk_exporters.policy.expander import PLACES, Expander
from geosdk_exporters.policy.templates import Template, Tree

# The slots for a relation or a class that only a user's snapshot has.
TERM = reduce(or_, RELATION_SORTS.values(), Sort.CLASS)
# A name that no snapshot holds, words that no step takes and an earlier answer leave no answer to find.
_UNANSWERED = re.compile(r"\{Name|\[\[|\{earlier:")


@dataclass(frozen=True)
class Draft:
    """Slot N stands in the text as ``\\0N\\0`` and in the program as ``@N``.

    A slot is a kind of name as the template spells it (``City``, ``river``), or a constant's mask.
    """

    text: str
    program: Tree
    slots: tuple[tuple[str, Sort], ...]


class Drafter(Expander):
    """Expands as training does, without its small talk, typos and wrong types."""

    def __init__(self, templates: Iterable[Template], seed: int) -> None:
        usable = [it for it in templates if "'decline'" not in repr(it.program) and not _UNANSWERED.search(it.text)]
        super().__init__([it for it in usable if not it.kind], [it for it in usable if it.kind], seed)

    def draft(self) -> Draft:
        self._mentions = []
        text, program = self._fill(self._template(), depth=0)
        return Draft(text, program, tuple(self._mentions))

    def _name(self, kind: str) -> tuple[str, Tree]:
        return self._mention(self._random.choice(PLACES) if kind == "Place" else kind, Sort.THINGS)

    def _mention(self, mask: str, sort: Sort, *, is_exact: bool = False) -> tuple[str, Tree]:
        self._mentions.append((mask, sort))
        return f"\0{len(self._mentions) - 1}\0", f"@{len(self._mentions) - 1}"
