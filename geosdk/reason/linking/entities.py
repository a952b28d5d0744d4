"""Entity linking: what each name in a question most likely means, given the others and the position."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coordinates import find_positions
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import surroundings
from geosdk.reason.answer.wording import called
from geosdk.reason.linking.kind_guesses import KindFinder
from geosdk.reason.linking.kind_words import Role, lexicon, phrase_key
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.names import NameSpotter
from geosdk.reason.linking.namesakes import plausible
from geosdk.reason.linking.needs import with_needs
from geosdk.reason.linking.qualifiers import WELL_KNOWN_CODES
from geosdk.reason.linking.ranker import IN_TOWN_KM, Clues, Group, Whereabouts, famous_sights, group_of, lies_in, ranked
from geosdk.reason.linking.spans import find_spans
from geosdk.reason.linking.words import CLASS_WORDS, Sentence, Span
from geosdk.reason.program.syntax import MAX_MENTIONS, RELATION_SORTS
from geosdk.reason.program.values import POSITION, Sort, Things
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.catalogue import kind_named
from geosdk.reason.vocabulary.imported import ImportedTerms

__all__ = ["MASKS", "Choice", "Linker", "Whereabouts", "mask_of", "mask_of_name", "region_of"]

MAX_MEANINGS = 40
MAX_OTHER_READINGS = 2
# A less likely reading cannot change an answer.
MIN_READING = 0.05
# A name is shown with its region unless it is at least this sure.
NO_GUESS = 0.95
# The compiler holds the prominence of what is imported at or below this.
IMPORTED_AT_MOST = 4.0
_ALIKE = ({Group.LOCAL, Group.SIGHT}, {Group.TOWN, Group.DISTRICT})
_MASKED_KINDS = "continent country state city river lake sea range desert island mountain airport festival dish"
# The type that the policy sees in place of a name; the first class that fits decides.
MASKS = {
    "gs:WorldRegion": "continent",
    **{KINDS[name].iri: name for name in _MASKED_KINDS.split()},
    "dbo:Territory": "country",
    "dbo:County": "state",
    "gs:SmallTown": "city",
    "gs:CityDistrict": "city",
    "dbo:Holiday": "festival",
    "dbo:Language": "language",
    "dbo:Currency": "currency",
    "gs:Script": "script",
    "gs:PlugType": "plug",
    "gs:Climate": "climate",
}


@dataclass(frozen=True)
class Choice:
    """A name, with what it may mean and the clues to choose by. ``is_holiday`` also holds of one kept elsewhere."""

    span: Span
    clues: Clues
    is_holiday: bool = False


class Linker:
    def __init__(self, spotter: NameSpotter, kinds: KindFinder) -> None:
        self._spotter, self._kinds = spotter, kinds
        self._knowledge = spotter.knowledge
        self._sights = famous_sights(self._knowledge)
        self._imported = ImportedTerms(self._knowledge.store)

    def mentions(self, question: str, here: Whereabouts) -> list[Mention]:
        """Names, positions, kinds of place, conditions, numbers and times, in order. Of too many, the last are kept."""
        positions = [self._position(question, *written) for written in find_positions(question)]
        question = _blanked(question, positions)
        constants = find_spans(question, self._kinds.mentions)
        sentence = Sentence(question, [*positions, *_clear_of(constants, positions)])
        choices = self.choices(sentence, here)
        names = [
            self._term(sentence, choice.span) or _brand(sentence, choice) or self._entity(sentence, choice)
            for choice in choices
        ]
        if len(_clear_of(constants, names)) < len(constants):
            # What a name leaves of a longer span may still be a mention: "is Cafe Regatta open 24 hours".
            constants = find_spans(_blanked(question, names), self._kinds.mentions)
        found = [*names, *_clear_of(positions, names), *_clear_of(constants, [*names, *positions])]
        return with_needs(question, sorted(found, key=lambda mention: mention.start)[-MAX_MENTIONS:])

    def choices(self, sentence: Sentence, here: Whereabouts) -> list[Choice]:
        """The names, each with the clues to its meaning."""
        spans = self._spotter.spans(sentence, here, lambda thing: bool(self._imported.meaning(thing)))[-MAX_MENTIONS:]
        alone = {span.first: replace(_clues(sentence, span, here), sights=self._sights) for span in spans}
        named = [span for span in spans if span.matches] if len(spans) > 1 else []
        likeliest = [(span, ranked(span.matches, alone[span.first])[0][0].thing) for span in named]
        choices = []
        for span in spans:
            others = [thing for other, thing in likeliest if other is not span]
            peers = [thing for other, thing in likeliest if other is not span and _are_peers(sentence, span, other)]
            clues = replace(alone[span.first], others=others, peers=peers)
            is_holiday = any(match.thing.is_a("dbo:Holiday") for match in span.matches)
            matches = plausible(span.matches, clues, is_qualified=bool(span.qualifier))
            choices.append(Choice(replace(span, matches=matches), clues, is_holiday))
        return choices

    def _position(self, question: str, start: int, end: int, position: Position) -> Mention:
        around, name = surroundings(self._knowledge, position), f"{position.lat:.7g}, {position.lon:.7g}"
        countries = (around.country.iri,) if around.country else ()
        iri, state = POSITION + name.replace(" ", ""), around.state.iri if around.state else None
        thing = Thing(iri, name, position, countries=countries, state=state)
        return Mention(start, end, "city", Sort.THINGS, Things((thing,), True, name=name, written=question[start:end]))

    def _term(self, sentence: Sentence, span: Span) -> Mention | None:
        start, end = sentence.tokens[span.first].start, sentence.tokens[span.last].end
        for term in filter(None, (self._imported.meaning(match.thing) for match in span.matches)):
            if isinstance(term, Kind):
                return Mention(start, end, "kind", Sort.CLASS, term)
            mask = "quantity" if term.range == "number" else "property"
            return Mention(start, end, mask, RELATION_SORTS[term.range], term)
        return None

    def _entity(self, sentence: Sentence, choice: Choice) -> Mention:
        span, clues = choice.span, choice.clues
        start, end = sentence.tokens[span.first].start, sentence.tokens[span.last].end
        end += sentence.text.count("(", start, end) > 0 and sentence.text[end : end + 1] == ")"
        text = sentence.text[start:end]
        if not span.matches:
            unknown = Things((), meanings=True, name=text, written=text, says=_why_unknown(choice, text))
            return Mention(start, end, "name", Sort.THINGS, unknown)
        is_sure = bool(span.qualifier) or any(_is_surely_held(match, clues) for match in span.matches)
        shares = ranked(span.matches, clues, is_sure=is_sure)
        meanings = [match.thing for match, _ in shares[:MAX_MEANINGS]]
        readings: list[Mention] = []
        for match, probability in _pooled(shares)[: 1 + MAX_OTHER_READINGS]:
            if readings and probability < MIN_READING:
                break
            thing, mask = match.thing, mask_of_name(match)
            first = self._shown(match, shares, choice)
            # "Spanish" may be the country or the language, and "dollars" any of many.
            name = text if mask in ("nationality", "currency") and len(meanings) > 1 else called(first)
            members = (first, *(other for other in meanings if other != thing))
            things = Things(members, meanings=True, name=name, written=text)
            readings.append(Mention(start, end, mask, Sort.THINGS, things, min(probability, 1.0)))
        return replace(readings[0], others=tuple(readings[1:]))

    def _shown(self, match: NameMatch, shares: Sequence[tuple[NameMatch, float]], choice: Choice) -> Thing:
        """The thing, with its region if a reader could take its name for another place's."""
        thing, position = match.thing, choice.clues.here.position
        is_plain = "," in (thing.name or "") or thing.is_a("dbo:Festival", "dbo:Sea")
        if is_plain or group_of(thing) in (Group.COUNTRY, Group.NO_PLACE):
            return thing
        certainty = sum(share for other, share in shares if _is_same_place(thing, other.thing))
        is_close = position and thing.position and distance_km(position, thing.position) <= IN_TOWN_KM
        is_town = group_of(thing) in (Group.TOWN, Group.DISTRICT, Group.COUNTY)
        is_echoed = is_town and choice.span.qualifier and not thing.is_a("dbo:Capital")
        is_obscure = group_of(thing) is Group.LOCAL or (is_town and not thing.is_a("dbo:City", "gs:Landmark"))
        if is_echoed or (not is_close and (certainty < NO_GUESS or is_obscure)):
            rivals = [other.thing for other, _ in shares if not _is_same_place(thing, other.thing)]
            return replace(thing, shown_region=region_of(self._knowledge, thing, rivals))
        return thing


def region_of(knowledge: KnowledgeBase, thing: Thing, rivals: Sequence[Thing]) -> str | None:
    """What people would write after its name to tell it from its namesakes."""
    if group_of(thing) is Group.LOCAL and thing.position and (town := surroundings(knowledge, thing.position).city):
        return town.name
    if len(thing.countries) != 1:
        return None
    rivals = [rival for rival in rivals if group_of(rival) is group_of(thing)]
    has_known_states = knowledge.country_codes.get(thing.countries[0]) in WELL_KNOWN_CODES
    # A park may lie in several states, of which the index has one.
    is_settlement = group_of(thing) in (Group.TOWN, Group.DISTRICT, Group.COUNTY)
    is_shared = (has_known_states and is_settlement) or any(rival.countries == thing.countries for rival in rivals)
    by_state = is_shared and not thing.is_a("dbo:River", "dbo:MountainRange", "dbo:Desert")
    regions = [thing.state if by_state and thing.state else thing.countries[0]]
    if any(rival.state == thing.state for rival in rivals) and (counties := knowledge.counties_of([thing])):
        regions.insert(0, counties[thing.iri])
    names = [region.name for region in knowledge.gazetteer.things(regions) if region.name]
    is_repeated = name_key(names[-1] if names else "") == name_key(thing.name or "")
    return (knowledge.gazetteer.thing(thing.countries[0]).name if is_repeated else ", ".join(names)) or None


def _blanked(question: str, mentions: Sequence[Mention]) -> str:
    """Each mention as one word of its length that means nothing."""
    for mention in mentions:
        question = question[: mention.start] + "q" * (mention.end - mention.start) + question[mention.end :]
    return question


def _clear_of(mentions: Sequence[Mention], others: Sequence[Mention]) -> list[Mention]:
    return [mention for mention in mentions if not any(other.overlaps(mention.start, mention.end) for other in others)]


def mask_of(thing: Thing) -> str:
    return next((mask for name, mask in MASKS.items() if thing.is_a(name)), "landmark")


def mask_of_name(match: NameMatch) -> str:
    mask = mask_of(match.thing)
    return "nationality" if match.kind == "demonym" and mask != "continent" else mask


def _clues(sentence: Sentence, span: Span, here: Whereabouts) -> Clues:
    beside = [CLASS_WORDS[word] for word in _words_beside(sentence, span) if word in CLASS_WORDS]
    written = span.name or sentence.written(span.first, span.last)
    return Clues(
        written,
        here,
        sentence.keys[: span.first],
        sentence.said,
        beside=beside,
        slot=sentence.slot(span.first, span.last),
    )


def _brand(sentence: Sentence, choice: Choice) -> Mention | None:
    """A name that no place has here, but a chain of shops does: "is safeway open"."""
    span = choice.span
    if span.matches or not choice.clues.here.position:
        return None
    name = lexicon().get(phrase_key(sentence.written(span.first, span.last)), {}).get(Role.DOUBTFUL_BRAND)
    start, end = sentence.tokens[span.first].start, sentence.tokens[span.last].end
    return Mention(start, end, "kind", Sort.CLASS, kind_named(name)) if name else None


def _why_unknown(choice: Choice, text: str) -> str:
    span, clues = choice.span, choice.clues
    if choice.is_holiday and (clues.others or clues.here.country):
        return f'I know no holiday called "{text}" there'
    if choice.is_holiday:
        return f'the date of "{text}" depends on the country, so say which you mean'
    if span.name:
        return f'I know no place called "{span.name}" in {span.qualifier}'
    return f'I know no place or thing called "{text}"'


def _is_surely_held(match: NameMatch, clues: Clues) -> bool:
    """Whether no place that the snapshots lack is a rival: to a currency, or to what a user imported by this name."""
    group, is_exact = group_of(match.thing), match.kind in ("label", "alias")
    if group is Group.LOCAL:
        return is_exact and clues.here.position is None
    is_imported = group in (Group.SIGHT, Group.NATURE) and match.thing.prominence <= IMPORTED_AT_MOST
    return group is Group.NO_PLACE or (is_exact and is_imported)


def _pooled(shares: Sequence[tuple[NameMatch, float]]) -> list[tuple[NameMatch, float]]:
    """Meanings that are one reading add up: a chain's shops, the dollars, Spanish as a people and as a language."""
    pools: list[tuple[NameMatch, float]] = []
    for match, share in shares:
        index = next((at for at, (lead, _) in enumerate(pools[:MAX_MEANINGS]) if _are_one(lead, match)), None)
        if index is None:
            pools.append((match, share))
        else:
            lead, sum_so_far = pools[index]
            pools[index] = match if _stands_for(match, lead) else lead, sum_so_far + share
    return sorted(pools, key=lambda pool: -pool[1])


def _stands_for(match: NameMatch, other: NameMatch) -> bool:
    """Within one reading, a people stands for its language, and a country for its island."""
    return group_of(match.thing) is Group.COUNTRY and mask_of(other.thing) in ("language", "island")


def _are_one(first: NameMatch, second: NameMatch) -> bool:
    pair = (first, second)
    if all(
        match.kind == "demonym" or mask_of_name(match) == "festival" or not _is_place(match.thing) for match in pair
    ):
        return True
    groups = {group_of(match.thing) for match in pair}
    for island, other in ((first.thing, second.thing), (second.thing, first.thing)):
        # Sicily is an island and a region, and Ireland an island and a country.
        if island.is_a("dbo:Island") and group_of(other) in (Group.COUNTRY, Group.STATE) and lies_in(island, other):
            return True
    if groups == {Group.LOCAL}:
        return first.kind != "part" or first.key == second.key
    return (len(groups) == 1 or groups in _ALIKE) and _is_same_place(first.thing, second.thing)


def _is_place(thing: Thing) -> bool:
    return group_of(thing) is not Group.NO_PLACE


def _is_same_place(thing: Thing, other: Thing) -> bool:
    """Also of a town and the region around it, which need no telling apart by where they are."""
    if thing.iri in (other.iri, other.state) or thing.state == other.iri:
        return True
    if Group.COUNTY in (group_of(thing), group_of(other)):
        return thing.state == other.state and group_of(thing) is not group_of(other)
    return bool(thing.position and other.position and distance_km(thing.position, other.position) <= IN_TOWN_KM)


def _words_beside(sentence: Sentence, span: Span) -> Iterator[str]:
    """Words that may name its class: "Washington state", "the state of Georgia", "the river Jordan"."""
    before, after = sentence.key(span.first - 1), sentence.key(span.last + 1)
    if before == "is" and after in ("a", "an", "the"):  # "is Buenos Aires the capital?"
        said = (sentence.key(span.last + ahead) for ahead in (2, 3))
        yield from ["city" if word == "capital" else word for word in said if word in (*CLASS_WORDS, "capital")][:1]
    if before in ("river", "lake", "county"):
        yield before
    if before == "of" and sentence.key(span.first - 3) == "the":
        yield sentence.key(span.first - 2)
    if after in ("state", "city", "river", "province", "island", "county", "prefecture", "region", "lake", "airport"):
        yield "state" if after in ("prefecture", "region") else after
    if after in ("a", "an") and before == "is":
        yield sentence.key(span.last + 2)


def _are_peers(sentence: Sentence, span: Span, other: Span) -> bool:
    """As in "Georgia or Alabama" and "is Georgia bigger than Texas"."""
    first, second = sorted((span, other), key=lambda name: name.first)
    between = [key for key in sentence.keys[first.last + 1 : second.first] if key != "the"]
    return between in ([], ["or"], ["and"], ["to"], ["from"]) or bool({"than", "border"} & set(between))
