"""Signs that a chain which takes every word still answers another question than was asked."""

import re
from collections.abc import Sequence

from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.reason.linking.mentions import MARK, Mention
from geosdk.reason.program.syntax import Call
from geosdk.reason.program.values import Numbers, Result, Things, Truth, Words
from geosdk.reason.vocabulary import KINDS

_LEVELS = ("continent", "country", "state", "county", "city")
_ASKS_LEVEL = re.compile(rf"^(?:in )?(?:what|which) ({'|'.join(_LEVELS)}) (?:is|are|was|am|do|does|has)\b", re.I)
_ASKS_REGION = re.compile(r"\b(?:what|which) (?:\w+ ){0,4}regions?\b", re.I)
_ASKS_TRUTH = re.compile(
    r"^is (?!there\b|this\b|that\b|it\b)(?:[\w'.-]+ ){1,4}an? (?!.*\b(?:or|near\w*|close\w*|around)\b)[\w -]+\W*$", re.I
)
_ASKS_WHETHER = re.compile(
    r"(?:^|[,.] )(?:is it|will it be) (?!.*\b(?:or|what|when|where|which|how|time)\b)[^,.]+$", re.I
)
_ASKS_FIGURE = re.compile(r"^how (?:many|far|tall|high|deep|old)\b", re.I)
_ASKS_TIME = re.compile(r"^what time\b(?! ?zone| of (?:the )?year)|\b(?:opens|closes|shuts) (?:at|when) ?\?", re.I)
_BY_AREA = re.compile(r"\b(?:by|in) (?:land |surface |total )?area\b(?! of the)", re.I)
_ASKS_LEAVE = re.compile(r"\bis it (?:all? ?right|ok|okay|fine|safe)\b(?!.*(?:\bnot?\b|n't|\bwithout\b|\bskip))", re.I)
_NAMES_NO_KIND = re.compile(r"\b(?:nearest|closest)(?: place| one| spot)?\W*$", re.I)
_SEEKS_ANOTHER = re.compile(r"\b(?:near|close|next|other|another|else|alternat|beside|apart|instead|around|than)", re.I)


def is_misread(question: str, mentions: Sequence[Mention], program: Sequence[Call], result: Result) -> bool:
    is_turned_round = program[-1].name == "not" and bool(_ASKS_LEAVE.search(question))
    return (
        is_turned_round
        or _is_circular(mentions, program, result)
        or _swaps_subject(question, mentions, program)
        or _invents_kind(question, program)
    )


def wrong_type(question: str, result: Result) -> str | None:
    """What the question asked for, if the result is something else: a country for a county, a yes for a count."""
    things = result.meant if isinstance(result, Things) else ()
    if level := _ASKS_LEVEL.match(question):
        kind = KINDS[level[1].casefold()]
        others = [KINDS[name] for name in _LEVELS if name != kind.name]
        is_other = any(not kind.holds(thing) and any(other.holds(thing) for other in others) for thing in things)
        return f"a {kind.label}" if is_other or isinstance(result, Truth | Numbers) else None
    # Many countries call their first division a region, but an American state is never one.
    is_us_state = any(KINDS["state"].holds(it) and expand("dbr:United_States") in it.countries for it in things)
    if is_us_state and _ASKS_REGION.search(question):
        return "a region"
    if _BY_AREA.search(question) and " population" in result.says and "population" not in question.lower():
        return "an area"  # a town's size is its population
    if (things and _ASKS_TRUTH.match(question)) or (isinstance(result, Words) and _ASKS_WHETHER.search(question)):
        return "a yes or no"
    if _ASKS_FIGURE.match(question) and isinstance(result, Truth):
        return "a figure"
    if _ASKS_TIME.search(question) and (isinstance(result, Truth) or getattr(result, "unit", None) == "year"):
        return "a time of day"
    return None


def _is_circular(mentions: Sequence[Mention], program: Sequence[Call], result: Result) -> bool:
    """Whether "which state is Ohio in?" got Ohio. A city may be its own country, and a nickname asks for the name."""
    last = program[-1]
    if last.name != "at" or last.arguments[1].name != MARK or not isinstance(result, Things):
        return False
    named = mentions[last.arguments[1].index or 0].value
    if last.arguments[0].name == "country" or not result.meant or result.meant != named.meant:
        return False
    return not named.written or name_key(result.meant[0].name or "").split()[:1] == name_key(named.written).split()[:1]


def _swaps_subject(question: str, mentions: Sequence[Mention], program: Sequence[Call]) -> bool:
    """Whether a question about an airport went on to the airport nearest to it, which nobody asked for."""
    for call in program:
        if call.name == "nearest" and call.arguments[1].name == MARK and (kind := KINDS.get(call.arguments[0].name)):
            origin = mentions[call.arguments[1].index or 0].value.meant
            if origin and kind.holds(origin[0]) and not _SEEKS_ANOTHER.search(question):
                return True
    return False


def _invents_kind(question: str, program: Sequence[Call]) -> bool:
    """Whether "I need a flugelhorn, where's the nearest?" was taken for a class that it has no word for."""
    if len(program) > 1 or program[0].name != "nearest" or not _NAMES_NO_KIND.search(question):
        return False
    kind = KINDS.get(program[0].arguments[0].name)
    labels = [word for pair in kind.labels for label in pair for word in name_key(label).split()] if kind else None
    return labels is not None and set(labels).isdisjoint(name_key(question).split())
