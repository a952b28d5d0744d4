"""Names that hold the word of their kind: "the Ateneum museum", "café Paris", "central station"."""

from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.reason.linking.approximate import ApproximateNames, is_close
from geosdk.reason.linking.kind_words import Role, lexicon, phrase_key
from geosdk.reason.linking.ordinary_words import MIN_ANYWHERE
from geosdk.reason.linking.ranker import Group, group_of
from geosdk.reason.linking.words import GRAMMAR_WORDS, Sentence, Slot, Span, word_set
from geosdk.reason.vocabulary import Kind
from geosdk.reason.vocabulary.catalogue import kind_named

MAX_KIND_WORDS = 3
MAX_OWN_WORDS = 3
# These say which one of a kind is wanted, though some place may have them in its name.
_CHOOSING = word_set("""
    nearest closest nearby next other same good best better nice cheap cheapest open closed local big biggest largest
    small smallest oldest highest tallest first last second free public main famous""")
_HEADS_OF_NAMES = word_set("""
    market station park museum gallery theatre theater hotel library hospital church cathedral cafe restaurant beach
    bridge tower castle palace square school university stadium zoo""")
_LEADING_KINDS = word_set("cafe hotel restaurant bar pub hostel pizzeria bistro brasserie trattoria museum")
_AFTER_A_KIND = word_set("""
    s here now today tonight around close closes opens opening hours address phone number website food room rooms""")
_NO_NAME_WORDS = word_set("country state city town village county big_city capital_city continent")
_FAMILIES = [
    [iri for name in names.split() for iri in kind_named(name).searched]
    for names in ("eatery bar pub bakery", "lodging", "station", "shop mall supermarket", "museum gallery")
]


def with_kind_names(
    sentence: Sentence, spans: Sequence[Span], names: ApproximateNames, position: Position | None
) -> list[Span]:
    """Add the places of a kind that have the words before it in their name: "central station", "st george hotel"."""
    for last in range(1, len(sentence.tokens)):
        if any(span.last > last >= span.first for span in spans) or sentence.is_kind(last + 1):
            continue
        if found := _ending_at(sentence, last, spans, names, position):
            spans = [*(span for span in spans if span.first not in found.indices), found]
    for first in range(len(sentence.tokens) - 1):
        if found := _starting_at(sentence, first, spans, names, position):
            spans = [*spans, found]
    return sorted(spans, key=lambda span: span.first)


def _ending_at(
    sentence: Sentence, last: int, spans: Sequence[Span], names: ApproximateNames, position: Position | None
) -> Span | None:
    starts = range(max(last - MAX_KIND_WORDS + 1, 1), last + 1)
    start, kind = next(((at, kind) for at in starts if (kind := _kind_at(sentence, at, last))), (0, None))
    first = start
    while first > max(start - MAX_OWN_WORDS, 0) and _may_be_own_word(sentence, first - 1):
        first -= 1
    inside = [span for span in spans if span.last >= first and span.first <= last]
    is_known = any(span.last == last or span.first < first for span in inside)
    if kind is None or first == start or is_known or sentence.is_sought(first):
        return None
    if not (sentence.slot(first, last) or first == 0 or sentence.key(first - 1) in ("the", "to", "of", "for")):
        return None
    words = " ".join(key for key in sentence.keys[first:start] if key != "s").split()
    if sentence.key(start - 1) == "s":
        words[-1] += "s"
    matches = [match for match in names.by_part(words, position) if is_of_kind(kind, match.thing)]
    # Half the hotels of Helsinki have "Helsinki" in their name, and famous sights share their ordinary words.
    is_vague = any(span.matches and _is_well_known_area(span.matches[0]) for span in inside)
    said = {*words, *sentence.keys[start : last + 1]}
    exact = [match for match in matches if said.issuperset(match.key.split())]
    close = [match for match in matches if inside or is_close(match.thing, position)]
    chosen = exact or ([] if is_vague else close)
    if not chosen and not inside and _is_one_place(sentence, first, last, position):
        return Span(first, last)
    return (
        Span(first, last, tuple(replace(match, kind="alias") if exact else match for match in chosen))
        if chosen
        else None
    )


def _is_one_place(sentence: Sentence, first: int, last: int, position: Position | None) -> bool:
    """ "Where is borough market" and "is the design museum open" ask for one place, and the nearest is no answer."""
    if sentence.slot(first, last) < Slot.LIKELY or sentence.key(last) not in _HEADS_OF_NAMES:
        return False
    if any(key.endswith("est") or key in ("most", "least") for key in sentence.keys[first:last]):
        return False
    if sentence.key(first - 1) != "the":
        return sentence.may_end_name(last)
    return position is not None and (sentence.ends_clause(last) or sentence.is_venue(first, last))


def _starting_at(
    sentence: Sentence, first: int, spans: Sequence[Span], names: ApproximateNames, position: Position | None
) -> Span | None:
    """A place close by that is called by its kind and the words after it: "cafe java", "hotel central"."""
    if sentence.key(first) not in _LEADING_KINDS or (kind := _kind_at(sentence, first, first)) is None:
        return None
    last = first
    while last < first + MAX_OWN_WORDS and last + 1 < len(sentence.tokens) and not sentence.gap_after(last):
        if sentence.key(last + 1) in (*GRAMMAR_WORDS, *_CHOOSING, *_AFTER_A_KIND) or last + 1 in sentence.readings:
            break
        last += 1
    if last == first or any(span.last >= first and span.first <= last for span in spans):
        return None
    matches = names.by_part(sentence.keys[first + 1 : last + 1], position)
    matches = tuple(match for match in matches if is_of_kind(kind, match.thing) and is_close(match.thing, position))
    return Span(first, last, matches) if matches else None


def _may_be_own_word(sentence: Sentence, index: int) -> bool:
    key = sentence.key(index)
    if key == "s":
        return sentence.key(index - 1) not in GRAMMAR_WORDS
    is_joined = sentence.gap_after(index) in ("", "-") or key == "saint"
    return is_joined and key not in GRAMMAR_WORDS and key not in _CHOOSING and index not in sentence.readings


def _is_well_known_area(match: NameMatch) -> bool:
    return match.thing.prominence >= MIN_ANYWHERE and group_of(match.thing) not in (Group.SIGHT, Group.LOCAL)


def with_kind_word(sentence: Sentence, span: Span, spans: Sequence[Span]) -> Span:
    """Read "the Ateneum museum" and "café Paris" as one name, of a museum and of a café; so too "Hotel Zorblax"."""
    sights = [match for match in span.matches if group_of(match.thing) in (Group.LOCAL, Group.SIGHT)]
    if span.name or (span.matches and not sights):
        return span
    taken = {index for other in spans for index in other.indices}
    # "A Paris café" is any café in Paris, but "café Paris" is one café.
    is_town = bool(sights) and span.matches[0] not in sights
    after = [] if is_town else [(span.last + 1, span.last + count) for count in (3, 2, 1)]
    for first, last in [*after, (span.first - 2, span.first - 1), (span.first - 1, span.first - 1)]:
        if first < 0 or last >= len(sentence.tokens) or not taken.isdisjoint(range(first, last + 1)):
            continue
        kind, is_before = _kind_at(sentence, first, last), first < span.first
        if kind is None or sentence.gap_after(min(last, span.last)) or (is_before and sentence.is_sought(first)):
            continue
        held = tuple(match for match in sights if is_of_kind(kind, match.thing))
        if held or (not span.matches and (not is_before or sentence.tokens[span.first].capitalised)):
            return replace(span, first=min(first, span.first), last=max(last, span.last), matches=held)
    return span


def _kind_at(sentence: Sentence, first: int, last: int) -> Kind | None:
    """The kind that just these words name, in the singular."""
    is_plural = sentence.key(last).endswith("s") and not sentence.key(last).endswith(("ss", "us"))
    return None if is_plural else kind_called(sentence.written(first, last))


def kind_called(phrase: str) -> Kind | None:
    senses = lexicon().get(phrase_key(phrase), {})
    name = senses.get(Role.KIND) or senses.get(Role.DOUBTFUL_KIND) or senses.get(Role.WORLD_CLASS)
    return kind_named(name) if name and name not in _NO_NAME_WORDS else None


def is_of_kind(kind: Kind, thing: Thing) -> bool:
    """People call a café a restaurant, and a hostel a hotel."""
    return kind.holds(thing) or any(kind.iri in family and thing.is_a(*family) for family in _FAMILIES)
