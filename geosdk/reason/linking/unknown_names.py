"""Names that nothing bears. They are kept whole, so that a part of one is not taken for another place."""

import re
from collections.abc import Sequence

from geosdk.reason.linking.ordinary_words import MIN_ANYWHERE
from geosdk.reason.linking.ranker import REGIONS, Group, group_of
from geosdk.reason.linking.words import CLASS_WORDS, GRAMMAR_WORDS, Sentence, Slot, Span, word_set

_PARTS_OF_REGIONS = re.compile(r"(north|south|east|west|central)\w*|great|upper|lower")
_NAME_STARTS = word_set("new port fort saint mount lake cape isle little old north south east west upper lower")
_NAME_PREFIXES = word_set("new port fort saint mount lake loch cape river")
_NAME_SUFFIXES = word_set("""
    street road avenue lane boulevard square bridge university college academy stadium arena zoo castle cathedral abbey
    palace prison casino resort headquarters hq afb trail dam canal bay beach harbor harbour park forest valley canyon
    creek falls springs river lake island mountain hills national cross column gardens gate hall house tower wharf
    pier quay""")
_OF_BUILDINGS = word_set("house hall gate inn arms column wharf quay abbey")
_OF_NATURE = word_set("river lake island mountain hills valley forest")
_OF_SAINTS = word_set("church chapel basilica hospital school")
_HEADS = word_set("bank university museum church cathedral temple palace tower house hall gulf bay strait battle")
_SAID_OF_TOWNS = word_set("city town village state county province prefecture region district airport station time")


def unknown_names(sentence: Sentence, spans: Sequence[Span], ordinary: frozenset[str]) -> list[Span]:
    """Words that are written or placed as names are, and that nothing bears."""
    taken = set(sentence.readings) | {index for span in spans for index in span.indices}
    towns = {span.last for span in spans if span.matches and group_of(span.matches[0].thing) is Group.TOWN}
    found: list[Span] = []
    for index, token in enumerate(sentence.tokens):
        if index in taken:
            continue
        first = index - (sentence.key(index - 1) in _NAME_STARTS and index - 1 not in taken)
        slot, is_last = sentence.slot(first, index), sentence.may_end_name(index)
        if token.capitalised and not token.shouted:
            is_name = _extends_or_is_name(sentence, index, spans, ordinary)
            first = index
        elif token.is_strange(ordinary) and len(token.key) > 3:
            goes_on = bool(found) and found[-1].last == index - 1 and not sentence.gap_after(index - 1)
            is_qualifier = index - 1 in towns and sentence.ends_clause(index)
            is_name = (
                bool(slot) or (sentence.key(index - 1) in ("nearest", "closest") and is_last) or goes_on or is_qualifier
            )
        elif token.key in _OF_BUILDINGS and index - 1 not in taken and sentence.key(index - 1) not in GRAMMAR_WORDS:
            first = index - 1  # "where is the red house"
            is_name = is_last and sentence.slot(first, index) >= Slot.LIKELY and not sentence.is_sought(index)
        else:
            is_name = slot == Slot.CERTAIN and is_last and token.key.isalpha() and token.key not in ordinary
            is_name &= token.key not in CLASS_WORDS
        if is_name:
            found.append(Span(first, index))
            taken.update(range(first, index + 1))
    return found


def _extends_or_is_name(sentence: Sentence, index: int, spans: Sequence[Span], ordinary: frozenset[str]) -> bool:
    """An everyday word can still make a name of its neighbour: "West Africa", "Arctic Circle"."""
    key, tokens = sentence.key(index), sentence.tokens
    follows_short = any(span.last == index - 1 and span.matches and span.matches[0].kind == "short" for span in spans)
    precedes = index + 1 < len(tokens) and tokens[index + 1].capitalised and _PARTS_OF_REGIONS.fullmatch(key)
    is_region = precedes and tokens[index + 1].key != "hemisphere"
    return key not in ordinary or bool(is_region) or (follows_short and key not in CLASS_WORDS)


def with_affix(sentence: Sentence, span: Span, spans: Sequence[Span]) -> Span:
    """An unknown "Mount Jefferson" or "harvard university" is not the town of Jefferson, nor that of Harvard."""
    is_saint = sentence.key(span.first) == "saint"
    before, after = span.first - 1, span.last + 1 + (is_saint and sentence.key(span.last + 1) == "s")
    for index in (before, after):
        word, first, last = sentence.key(index), min(index, span.first), max(index, span.last)
        if not word or sentence.gap_after(min(index, span.last)) or any(index in other.indices for other in spans):
            continue
        kind = CLASS_WORDS.get({"mount": "mountain"}.get(word, word))
        if kind and any(kind.holds(match.thing) for match in span.matches):
            continue
        if _is_prefix(sentence, span) if index == before else _is_suffix(sentence, span, index):
            return Span(first, last + (word == "national" and sentence.key(last + 1) in _NAME_SUFFIXES))
    return span


def _is_prefix(sentence: Sentence, span: Span) -> bool:
    word = sentence.tokens[span.first - 1]
    is_meant = word.capitalised or sentence.slot(span.first - 1, span.last) > Slot.NONE
    is_spot = group_of(span.matches[0].thing) in (Group.TOWN, Group.DISTRICT, Group.NATURE)
    return is_spot and is_meant and sentence.key(span.first - 2) not in ("what", "which") and word.key in _NAME_PREFIXES


def _is_suffix(sentence: Sentence, span: Span, index: int) -> bool:
    word, group = sentence.tokens[index], group_of(span.matches[0].thing)
    is_listed = word.key in _NAME_SUFFIXES or (word.key in _OF_SAINTS and sentence.key(span.first) == "saint")
    is_listed &= sentence.key(index + 1) in _NAME_SUFFIXES if word.key == "national" else True
    if sentence.is_sought(span.first) or group is Group.NO_PLACE:
        return False
    if group in (Group.TOWN, Group.DISTRICT):
        is_class = word.key in CLASS_WORDS and word.key not in _SAID_OF_TOWNS
        return is_listed or (word.capitalised and is_class)
    if span.matches[0].thing.is_a("dbo:Sea") and word.key in ("time", "standard", "timezone"):  # "pacific time"
        return True
    # "The longest Texas river" is any river of Texas.
    is_meant = word.capitalised or sentence.slot(span.first, index) >= Slot.LIKELY
    return is_listed and is_meant and (group in REGIONS or (group is Group.NATURE and word.key not in _OF_NATURE))


def with_head(sentence: Sentence, span: Span, spans: Sequence[Span]) -> Span:
    """An unknown "Bank of England" or "Gulf of Narnia" is one name, and not the place that it ends in."""
    head = span.first - 2
    if head < 1 or sentence.key(head + 1) != "of" or any(head in other.indices for other in spans):
        return span
    is_named = sentence.tokens[head].capitalised and not sentence.tokens[head].shouted
    return Span(head, span.last) if is_named and sentence.key(head) in _HEADS else span


def unknown_joined(sentence: Sentence, spans: Sequence[Span]) -> list[Span]:
    """A known name that touches an unknown one is part of it: "Paris Hilton", "zzyzx california", "Paris, Narnia"."""
    joined: list[Span] = []
    for span in spans:
        previous = joined[-1] if joined else None
        if previous and previous.last + 1 == span.first and _are_one_name(sentence, previous, span):
            is_qualifier = sentence.gap_after(previous.last) == ","
            name, qualifier = sentence.written(previous.first, previous.last), sentence.written(span.first, span.last)
            joined[-1] = Span(previous.first, span.last, (), *((name, qualifier) if is_qualifier else ()))
        else:
            joined.append(span)
    return joined


def _are_one_name(sentence: Sentence, first: Span, second: Span) -> bool:
    gap, groups = (
        sentence.gap_after(first.last),
        [group_of(span.matches[0].thing) for span in (first, second) if span.matches],
    )
    if len(groups) == 2:
        is_minor = min(span.matches[0].thing.prominence for span in (first, second)) < MIN_ANYWHERE
        return (
            not gap
            and is_minor
            and {*groups} <= {Group.TOWN, Group.DISTRICT}
            and sentence.said.isdisjoint(("distance", "far"))
        )
    if gap == ",":
        is_list = sentence.key(second.last + 1) in ("or", "and") or sentence.gap_after(second.last) == ","
        is_qualified = (
            groups == [Group.TOWN] if first.matches else bool(groups) and groups[0] in (Group.COUNTRY, Group.STATE)
        )
        return is_qualified and not is_list and sentence.may_end_name(second.last)
    is_cased = sentence.tokens[second.first].capitalised
    return gap in ("", "-") and (
        is_cased or (not sentence.tokens[first.last].capitalised and Group.NO_PLACE not in groups)
    )
