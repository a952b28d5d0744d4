"""A name's qualifiers, as people type them: "portland maine", "Utica, NY", "Boston, Lincolnshire, UK"."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.reason.linking.ranker import REGIONS, Group, group_of, lies_in
from geosdk.reason.linking.words import Sentence, Span, english_words, word_set

Bearers = Mapping[tuple[int, int], Sequence[NameMatch]]
MAX_QUALIFIER_WORDS = 5
# A town's point can lie this far off a roughly drawn island.
SHORE_KM = 5.0
# A meaning this much less prominent than a name's best is too far-fetched to make a dead end of.
FAR_FETCHED = 1.0
# Everyone knows the codes of these countries' states. Other short forms count in lower case only where they fit.
WELL_KNOWN_CODES = ("US", "CA", "AU")
_NATURAL_AREAS = ("dbo:Island", "gs:NaturalRegion", "dbo:MountainRange", "dbo:Desert")
# Short forms of those states that are likelier words, and those that are words only in passing.
_ALSO_WORDS = word_set("in or me hi ok oh on id act man miss wash mass ill ore pen")
_SELDOM_WORDS = word_set("la ma pa mo cal mont")
_AFTER_A_CODE = word_set("to from in is and right today now time weather population located us usa please")
_LISTING = word_set("or and vs versus")
_PAIRING = word_set("distance between border borders vs versus difference flight flights apart")


@dataclass(frozen=True)
class Qualifier:
    """Tokens up to ``last`` that may say where the name before them is. ``joint`` is "", ",", "(" or "in"."""

    first: int
    last: int
    joint: str
    regions: tuple[Thing, ...]
    # Whether it can be nothing else, so that a name that it does not fit is unknown.
    is_binding: bool


class Qualifiers:
    def __init__(self, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge

    def after(self, sentence: Sentence, last: int, bearers: Bearers) -> Iterator[Qualifier]:
        """The ways to read what follows a name as its qualifier, the longest first."""
        joint, first = sentence.gap_after(last), last + 1
        if joint not in ("", ",", "(") or first == len(sentence.tokens):
            return
        if sentence.key(first) == "in" and not _is_asked(sentence, last):
            start = first + 1 + (sentence.key(first + 1) == "the")
            yield from self._starting(sentence, start, "in", bearers)
        yield from self._starting(sentence, first, joint, bearers)

    def fitting(self, matches: Sequence[NameMatch], regions: Sequence[Thing]) -> tuple[NameMatch, ...]:
        places = [match for match in matches if match.kind != "demonym"]
        is_county = any(group_of(region) is Group.COUNTY for region in regions)
        counties = self._knowledge.counties_of(match.thing for match in places) if is_county else {}
        return tuple(match for match in places if any(self._holds(area, match.thing, counties) for area in regions))

    def joined(self, sentence: Sentence, spans: Sequence[Span], bearers: Bearers) -> list[Span]:
        """Each name with its qualifiers as one span, which has no meaning if one of them fits none."""
        known = {**bearers, **{(span.first, span.last): span.matches for span in spans if span.matches}}
        found: list[Span] = []
        for span in spans:
            if found and span.first <= found[-1].last:
                continue
            while span.matches and (longer := self._extended(sentence, span, spans, known)):
                span = longer
            found.append(span)
        return found

    def splits(self, span: Span, bearers: Bearers) -> bool:
        """Whether a village's name is better read as a city with its region: Mexico has a San Antonio Texas."""
        best = span.matches[0].thing
        for last in range(span.first, span.last) if best.is_a("gs:SmallTown") else ():
            regions = [
                match.thing for match in bearers.get((last + 1, span.last), ()) if group_of(match.thing) in REGIONS
            ]
            cities = [match for match in bearers.get((span.first, last), ()) if match.thing.is_a("dbo:City")]
            if cities and regions and self.fitting(cities, regions):
                return True
        return False

    def is_well_known_state(self, thing: Thing) -> bool:
        codes = map(self._knowledge.country_codes.get, thing.countries)
        return group_of(thing) is Group.STATE and any(code in WELL_KNOWN_CODES for code in codes)

    def _extended(self, sentence: Sentence, span: Span, spans: Sequence[Span], bearers: Bearers) -> Span | None:
        best, unfit = span.matches[0].thing, None
        for qualifier in self.after(sentence, span.last, bearers):
            is_split = any(other.first <= qualifier.last < other.last for other in spans)
            if is_split or _is_list(sentence, span, qualifier, spans):
                continue
            name = span.name or sentence.written(span.first, span.last)
            longer = replace(
                span, last=qualifier.last, name=name, qualifier=sentence.written(qualifier.first, qualifier.last)
            )
            if inside := self.fitting(span.matches, qualifier.regions):
                return replace(longer, matches=inside)
            if qualifier.is_binding and _could_be_in(best, qualifier):
                unfit = unfit or replace(longer, matches=())
        return unfit

    def _starting(self, sentence: Sentence, first: int, joint: str, bearers: Bearers) -> Iterator[Qualifier]:
        for last in reversed(range(first, min(first + MAX_QUALIFIER_WORDS, len(sentence.tokens)))):
            if sentence.key(last + 1) == "s":  # "Is Sydney Australia's capital?"
                continue
            key = " ".join(sentence.keys[first : last + 1])
            named = [match.thing for match in bearers.get((first, last), ()) if match.kind != "demonym"]
            is_word = all(word in english_words() for word in sentence.keys[first : last + 1])
            is_doubtful = is_word and not sentence.tokens[first].capitalised and not sentence.may_end_name(last)
            regions = [
                thing
                for thing in named
                if can_qualify(thing) and not (is_doubtful and group_of(thing) in (Group.COUNTY, Group.TOWN))
            ]
            codes = [
                thing for thing in self._knowledge.abbreviations.get(key, ()) if self._is_code(sentence, last, thing)
            ]
            if not (regions or codes):
                continue
            # "Boston New York" may be two cities, but "Boston, New York" is hardly so.
            likely = [thing for thing in regions if thing.prominence >= named[0].prominence - FAR_FETCHED * bool(joint)]
            is_binding = any(
                group_of(thing) in REGIONS and not thing.is_a("dbo:Continent", "gs:WorldRegion") for thing in likely
            )
            is_binding |= bool(joint) and bool(likely) and group_of(likely[0]) is Group.TOWN
            is_binding &= not is_word or sentence.may_end_name(last) or sentence.tokens[first].capitalised
            is_binding |= any(self._is_binding_code(sentence, last, joint, thing) for thing in codes)
            yield Qualifier(first, last, joint, (*codes, *regions), is_binding and joint != "in")

    def _is_code(self, sentence: Sentence, index: int, region: Thing) -> bool:
        """Whether a word such as "in", "or" or "me" is meant as the short form that it also is."""
        key, following = sentence.key(index), sentence.key(index + 1)
        if sentence.tokens[index].shouted or (key not in english_words() and key not in _ALSO_WORDS):
            return True
        is_last = sentence.ends_clause(index)
        if not self.is_well_known_state(region):
            return is_last and group_of(region) is Group.COUNTY  # "Bucks"
        if key not in _ALSO_WORDS or (is_last and sentence.gap_after(index - 1) == ","):
            return key in _SELDOM_WORDS or is_last or following in _AFTER_A_CODE
        if key in ("in", "on"):
            return following == key or (is_last and not _strands_preposition(sentence))
        if key == "ok" and is_last:
            return sentence.key(0) not in ("is", "are", "was", "will", "would")
        # "In Portland or in Salem" repeats its preposition.
        is_choice = key == "or" and following in sentence.keys[max(index - 4, 0) : index]
        return is_last or (following in _AFTER_A_CODE and not is_choice)

    def _is_binding_code(self, sentence: Sentence, index: int, joint: str, region: Thing) -> bool:
        token = sentence.tokens[index]
        is_set_off = joint in (",", "(") and sentence.ends_clause(index)
        if token.key in _ALSO_WORDS:
            return token.shouted and sentence.may_end_name(index)
        return is_set_off or self.is_well_known_state(region) or (token.shouted and sentence.ends_clause(index))

    def _holds(self, region: Thing, thing: Thing, counties: Mapping[str, str]) -> bool:
        if group_of(region) is Group.COUNTY:
            # Only towns are tied to counties, so a sight in the county's state has the benefit of the doubt.
            is_untied = group_of(thing) not in (*REGIONS, Group.TOWN) and thing.state == region.state
            return counties[thing.iri] == region.iri if thing.iri in counties else is_untied and bool(thing.state)
        if lies_in(thing, region) or any(self._sovereigns.get(part) == region.iri for part in thing.countries):
            return True
        if region.is_a(*_NATURAL_AREAS) and thing.position and thing != region and not thing.has_shape:
            reach_km = SHORE_KM if region.has_shape else 10 * SHORE_KM
            areas = self._knowledge.spatial.within(thing.position, reach_km, *_NATURAL_AREAS)
            return any(area.thing == region for area in areas)
        return False

    @cached_property
    def _sovereigns(self) -> dict[str, str]:
        rows = self._knowledge.store.select("SELECT ?part ?whole WHERE { ?part dbo:sovereignCountry ?whole }")
        return {row["part"]: row["whole"] for row in rows}


def can_qualify(thing: Thing) -> bool:
    return group_of(thing) in (*REGIONS, Group.TOWN) or thing.is_a(*_NATURAL_AREAS)


def _could_be_in(thing: Thing, qualifier: Qualifier) -> bool:
    """Whether the index would know if it were in the region: of a river or a country it would not."""
    group, is_town = group_of(thing), all(group_of(region) is Group.TOWN for region in qualifier.regions)
    if group in (Group.SIGHT, Group.LOCAL, Group.DISTRICT, Group.AIRPORT):
        return bool(thing.position and thing.countries) and not thing.is_a("dbo:Festival")
    return group in (Group.TOWN, Group.COUNTY) and not is_town


def _is_asked(sentence: Sentence, last: int) -> bool:
    """In "is Paris in Texas?", the region is what is asked."""
    keys = [key for key in sentence.keys[: last + 1] if key != "the"]
    verbs = [index for index, key in enumerate(keys) if key in ("is", "are")]
    if not verbs:
        return False
    subject, before = keys[verbs[-1] + 1 :], keys[max(verbs[-1] - 3, 0) : verbs[-1]]
    is_direct = len(subject) <= 4 and {"there", "it", "in", "to", "from", "near", "population"}.isdisjoint(subject)
    return is_direct and {"how", "where", "what", "which"}.isdisjoint(before)


def _strands_preposition(sentence: Sentence) -> bool:
    """As in "what county is Gary in"."""
    pairs = zip(sentence.keys, sentence.keys[1:], strict=False)
    return any(word in ("what", "which") and noun not in ("is", "s", "are", "time") for word, noun in pairs) or (
        "zone" in sentence.said and sentence.said.isdisjoint(("of", "for"))
    )


def _is_list(sentence: Sentence, span: Span, qualifier: Qualifier, spans: Sequence[Span]) -> bool:
    """Whether the two are named side by side: "Oregon, Wisconsin or Utah", "distance boston new york"."""
    own, other = group_of(span.matches[0].thing), max(qualifier.regions, key=lambda region: region.prominence)
    if span.matches[0].thing.is_a("dbo:Country", "dbo:Territory") and group_of(other) is Group.COUNTRY:
        # "Georgia, USA" is a state, but "Panama, Brazil" is no village.
        return not any(match.thing.has_shape and lies_in(match.thing, other) for match in span.matches)
    if qualifier.joint == "in" or (qualifier.first == qualifier.last and len(sentence.key(qualifier.first)) <= 2):
        return False
    outside = [name for name in spans if name.last < span.first or name.first > qualifier.last]
    if not outside:
        is_paired = not sentence.said.isdisjoint(_PAIRING) and sentence.said.isdisjoint(("to", "from", "here", "and"))
        return is_paired and qualifier.joint == ""
    goes_on = sentence.key(qualifier.last + 1) in _LISTING or sentence.gap_after(qualifier.last) == ","
    neighbours = [name for name in outside if goes_on and qualifier.last < name.first <= qualifier.last + 3][:1]
    neighbours += [name for name in outside if name.last == span.first - 1 and sentence.gap_after(name.last) == ","]
    levels = {group_of(region) for region in qualifier.regions if region.prominence >= other.prominence - FAR_FETCHED}
    # "Which is nearer to Paris, Germany or Spain?"
    is_choice = group_of(other) in REGIONS and sentence.key(qualifier.last + 1) == "or" and qualifier.joint == ","
    if is_choice and any(name.matches and group_of(name.matches[0].thing) is group_of(other) for name in neighbours):
        return True
    if own not in levels or not any(name.matches and group_of(name.matches[0].thing) is own for name in neighbours):
        return False
    # "Seattle, Washington or Portland, Oregon" is no list of cities.
    return own is not Group.TOWN or not any(span.matches[0].thing.state == region.iri for region in qualifier.regions)
