"""Joining a need that was stated first to the kind of place that is then asked for: "I'm vegan. Nearest café?"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from geosdk.reason.linking.kinds import SERVES_FOOD
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import Kind
from geosdk.reason.vocabulary.catalogue import kind_named
from geosdk.reason.vocabulary.conditions import Condition

_OF_SOMEONE = re.compile(r"\b(?:i'?m|am|we'?re|are|is|uses?|in|only eats?)(?: an?| all| both)? $", re.I)
_NEW_CLAUSE = re.compile(r"[,.;!]|\b(?:so|where|which|nearest|closest)\b", re.I)


def bears_on(need: Condition, kind: Kind) -> bool:
    """A diet does not matter at a pharmacy."""
    return "wheelchair" in need.keys or re.split("[+@]", kind.name)[0] in SERVES_FOOD


def with_needs(question: str, mentions: Sequence[Mention]) -> list[Mention]:
    kinds = [mention for mention in mentions if mention.sort == Sort.CLASS]
    if len(kinds) != 1:
        return list(mentions)
    name = kinds[0].value.name
    for need in (it for it in mentions if it.sort == Sort.CONDITION and it.value.is_need):
        is_stated = _OF_SOMEONE.search(question, 0, need.start) and _NEW_CLAUSE.search(
            question, need.end, kinds[0].start
        )
        if is_stated and bears_on(need.value, kinds[0].value) and need.value.name not in name.split("+"):
            name += f"+{need.value.name}"
    if name == kinds[0].value.name:
        return list(mentions)
    return [replace(mention, value=kind_named(name)) if mention is kinds[0] else mention for mention in mentions]
