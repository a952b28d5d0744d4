"""Picking the dish or the festival that a question describes but does not name."""

import re

from geosdk.knowledge.names import name_key
from geosdk.reason.answer.wording import called
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, some
from geosdk.reason.program.values import DeadEndError, Description, Things

# MiniLM's cosine between a question and the look of the thing that it describes, and its lead over the next.
MIN_SIMILARITY = 0.3
MIN_LEAD = 0.08
# A word in common is worth this much cosine. Words are cut short, so that "dumplings" meets "dumpling".
SHARED_WORD = 0.08
STEM_LETTERS = 5
TRUST = 0.85
_EMPTY = {"with", "from", "that", "this", "what", "which", "festi", "dish", "food", "famou", "local", "tradi"}


def matching(hop: Hop, things: Things, description: Description) -> Things:
    some(things)
    rows = hop.fetch(queries.facts(queries.members(things), ["gs:look"], limit=queries.LONGEST_SET))
    looks = {row.subject: row for row in rows}
    members = hop.things(looks)
    texts = [f"{thing.name}: {looks[thing.iri].object}" for thing in members]
    asked = _stems(description.text)
    scores = [
        similarity + SHARED_WORD * len(asked & _stems(text))
        for text, similarity in zip(texts, description.likeness(texts) if texts else [], strict=True)
    ]
    best, runner_up = [*sorted(scores, reverse=True), 0, 0][:2]
    if best < MIN_SIMILARITY + SHARED_WORD or best - runner_up < MIN_LEAD:
        raise DeadEndError("unsure", f"I cannot tell which of {things.name} you mean")
    thing = members[scores.index(best)]
    hop.keep([looks[thing.iri]])
    says = f"of {things.name}, the best match is {called(thing)} ({looks[thing.iri].object})"
    return Things((thing,), name=called(thing), says=says, trust=TRUST)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:STEM_LETTERS] for word in re.findall(r"\w{4,}", name_key(text))} - _EMPTY
