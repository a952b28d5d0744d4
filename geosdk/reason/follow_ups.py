"""Making a short follow-up whole: "and in Tokyo?" and "a vegan one" are the question before, changed."""

import re
from collections.abc import Callable, Sequence

from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.units import ANY_UNIT
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import KINDS
from geosdk.reason.vocabulary.catalogue import CATALOGUE
from geosdk.results import Topic

_FILLER = "a an the one ones ok okay so then please pls instead now hmm um thanks but oh"
_PREPOSITIONS = "in for on at from to with near within"
_ELLIPSIS_CUES = {"and", "or", "about", "same", *_PREPOSITIONS.split()}
_ELLIPSIS = {*_ELLIPSIS_CUES, *_FILLER.split(), "what", "how", "thing"}
_ANOTHER_CUES = {"another", "next", "other", "others", "else", "more", "different", "second", "2nd"}
_ANOTHER = {
    *_ANOTHER_CUES, *_FILLER.split(), "and", "what", "whats", "where", "wheres", "how", "about", "is", "are", "there",
    "any", "anything", "anywhere", "something", "somewhere", "nearest", "closest", "nearby", "show", "find", "give",
    "me", "got", "no", "not", "that", "after", "option", "options", "place", "closed", "its",
}  # fmt: skip
_LABELS = {re.escape(label) for kind in KINDS.values() for pair in kind.labels for label in pair}
_CLASS_WORD = re.compile(rf"\b(?:{'|'.join(sorted(_LABELS, key=len, reverse=True))})\b", re.I)
_UNIT = re.compile(rf"(?:(?:and|what(?:'?s| is) that|how much is that) )?(in {ANY_UNIT.pattern})(?: please)?\W*", re.I)
_HERE = re.compile(r"\b(?:(?:in|at|around|round|over) )?here\b", re.I)
_PLACE_WORD = re.compile(
    r"\b(?:near me|nearby|(?:(?:in|around|round|over) )?(?:here|(?<!\bis )(?<!\bare )there))\b", re.I
)
_NOW = re.compile(r"\b(?:right now|now|today)\b", re.I)
_ONE = re.compile(r"(?:\w+,? ){0,3}?(?:the|an?|any) ((?:[\w'-]+ ){1,3})ones?\W*", re.I)
_IT = re.compile(r"\b(?:it|they)\b", re.I)
Linking = Callable[[str], Sequence[Mention]]


def asks_for_another(question: str) -> bool:
    words = _words(question)
    return bool(words & _ANOTHER_CUES) and words <= _ANOTHER


def completed(question: str, topic: Topic, link: Linking) -> str | None:
    """The whole question, or ``None`` if this one stands by itself."""
    previous = topic.question
    if (one := _ONE.fullmatch(question)) and not _words(one[1]) & {"nearest", "closest"}:
        return _narrowed(topic.search or previous, one[1].strip(), link)
    if unit := _UNIT.fullmatch(question):
        return f"{previous.rstrip('?!. ')} {unit[1]}"
    spans = _spans(question, link)
    rest = question
    for span in reversed(spans):
        rest = f"{rest[: span.start]} {rest[span.end :]}"
    words, is_here = _words(_HERE.sub(" ", rest)), bool(_HERE.search(rest))
    # A bare kind of place is a question of its own, and so is a name of another type than the last one.
    is_cued = words & _ELLIPSIS_CUES or all(span.sort not in Sort.THINGS | Sort.CLASS for span in spans)
    if not is_cued and len(spans) == 1 and spans[0].sort == Sort.THINGS and words <= _ELLIPSIS:
        is_cued = any(old.mask == spans[0].mask for old in link(previous))
    if not (spans or is_here) or not words <= _ELLIPSIS or not is_cued:
        return None
    if is_here and not spans:
        place = next((old for old in reversed(link(previous)) if old.sort == Sort.THINGS), None)
        if place is None:
            return None
        return re.sub(r"\b(?:in|at) $", "", previous[: place.start]) + "here" + previous[place.end :]
    whole: str | None = previous
    if topic.search and all(span.sort == Sort.CLASS for span in spans):
        whole = topic.search
    if [span.mask for span in spans] in (["nationality"], ["dish"]) and _is_search_here(link(previous)):  # "or Thai?"
        return _narrowed(previous, question[spans[0].start : spans[0].end], link)
    pronoun = topic.referent and not _PLACE_WORD.search(previous) and _IT.search(previous)
    if pronoun and [span.sort for span in spans] == [Sort.THINGS] and not link(previous):
        return previous[: pronoun.start()] + question[spans[0].start : spans[0].end] + previous[pronoun.end() :]
    for span in spans:
        whole = whole and _substituted(whole, _spans(whole, link), question, span)
    return whole


def _is_search_here(mentions: Sequence[Mention]) -> bool:
    return [mention.sort for mention in mentions] == [Sort.CLASS]


def _narrowed(previous: str, words: str, link: Linking) -> str | None:
    """ "A vegan one" narrows the kind that was searched, and "the Texas one" the name."""
    spans = _spans(previous, link)
    if kind := next((span for span in spans if span.sort == Sort.CLASS), None):
        plain = kind.value and kind.value.conditions and CATALOGUE.get(re.split("[+@|]", kind.value.name)[0])
        noun = plain.label if plain else previous[kind.start : kind.end]
        return f"{previous[: kind.start]}{words} {noun}{previous[kind.end :]}"
    if name := next((span for span in reversed(spans) if span.sort == Sort.THINGS and span.value.members), None):
        return f"{previous[: name.start]}{name.value.members[0].name}, {words}{previous[name.end :]}"
    return None


def _substituted(previous: str, spans: Sequence[Mention], question: str, span: Mention) -> str | None:
    text, lead = question[span.start : span.end], _preposition(question, span)
    alike = [old for old in spans if old.sort == span.sort and span.sort != Sort.CONDITION]
    if alike:
        old = max(
            reversed(alike), key=lambda old: (bool(lead) and _preposition(previous, old) == lead, old.mask == span.mask)
        )
        return previous[: old.start] + text + previous[old.end :]
    if span.sort == Sort.CLASS:
        return None
    phrase = f"{lead or {Sort.THINGS: 'in', Sort.CONDITION: 'with'}.get(span.sort, '')} {text}".strip()
    standing = {Sort.THINGS: _PLACE_WORD, Sort.MONTH: _NOW}.get(span.sort)
    if standing and (match := standing.search(previous)):
        is_after_preposition = re.search(r"\b(?:from|to|near|of) $", previous[: match.start()])
        return previous[: match.start()] + (text if is_after_preposition else phrase) + previous[match.end() :]
    return f"{previous.rstrip('?!. ')} {phrase}"


def _spans(question: str, link: Linking) -> list[Mention]:
    """The mentions, and the names of classes, which the policy reads as words."""
    spans = list(link(question))
    for match in _CLASS_WORD.finditer(question):
        if not any(span.overlaps(*match.span()) for span in spans):
            spans.append(Mention(*match.span(), "class", Sort.CLASS))
    return sorted(spans, key=lambda span: span.start)


def _preposition(question: str, span: Mention) -> str:
    before = [word for word in question[: span.start].casefold().split() if word != "the"]
    return before[-1] if before and before[-1] in _PREPOSITIONS.split() else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub("['’]", "", text.casefold())))
