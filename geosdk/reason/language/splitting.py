"""Splitting a question that the policy cannot read whole.

The model only points at a phrase to look up first. The second question is the first with that phrase replaced by its
answer, so no condition can be dropped or invented on the way.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from geosdk.reason.language.prompting import Prompter
from geosdk.reason.linking.mentions import Mention
from geosdk.results import Answer
from geosdk_runtime.llama.grammar import one_of

MAX_WORDS = 16
_WORD = re.compile(r"[\w'’.-]*\w")
_CLAUSE_END = re.compile(r"[,;?!]|\.?$| (?:is|are|was|were|has|have)\b", re.I)
# After a phrase, these narrow it further: "the largest city" is not what "the largest city in Peru" means.
_NARROWS = re.compile(
    r",? *(?:['’]s|(?:that|which|who|whose|where|when|with|without|by|in|on|at|of|and|or|but|after|before|except|"
    r"excluding|besides|other|outside|not|as|to|from|for|during|\w+ed|\w+ing)\b)",
    re.I,
)
# "Which is the capital of Peru" is not made easier by asking which is Lima.
_ASKS_NOTHING_MORE = re.compile(r"\W*(?:(?:what|which|who|is|was|are|were|s|the|name|of|called|tell|me)\b\W*)*", re.I)


def split_answer(
    question: str, mentions: Sequence[Mention], prompter: Prompter, ask: Callable[[str], Answer]
) -> Answer | None:
    """The graph's answer to the two questions in turn, if it has one to each."""
    if not (spans := dict(phrases_of(question, mentions))):
        return None
    phrase = prompter.reply("split", question, f'root ::= " "? {one_of(spans)}', 4 * MAX_WORDS)
    if phrase not in spans:
        return None
    first = ask(f"What is {phrase}?")
    if len(first.values) != 1 or [entity.name for entity in first.entities] != first.values:
        return None
    (found,), start = first.entities, spans[phrase]
    second = ask(f"{question[:start]}{found.name}{question[start + len(phrase) :]}")
    # Its name alone may have been taken for a better known place's.
    is_same = any(found.iri in (fact.subject, fact.object) for step in second.steps for fact in step.facts)
    if second.status != "answered" or not is_same:
        return None
    return second.model_copy(
        update={
            "text": f"Taking “{phrase}” to be {found.name}: {second.text}",
            "steps": [*first.steps, *second.steps],
            "confidence": round(first.confidence * second.confidence, 3),
            "branches": [],
        }
    )


def phrases_of(question: str, mentions: Sequence[Mention]) -> Iterator[tuple[str, int]]:
    """Each whole description, such as "the country where Petra is", with where it starts."""
    words = list(_WORD.finditer(question))
    for index, first in enumerate(words):
        for last in words[index + 2 : index + MAX_WORDS] if first[0].lower() == "the" else ():
            start, end = first.start(), last.end()
            inside = [mention for mention in mentions if mention.overlaps(start, end)]
            describes = bool(inside) and inside[0].start > words[index + 1].start() and inside[-1].end <= end
            may_end = any(mention.end == end for mention in inside) or _CLAUSE_END.match(question, end)
            is_whole = may_end and not _NARROWS.match(question, end)
            if describes and is_whole and not _ASKS_NOTHING_MORE.fullmatch(question[:start] + question[end:]):
                yield question[start:end], start
