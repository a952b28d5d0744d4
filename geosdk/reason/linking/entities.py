"""Entity linking: what each name in a question most likely means, given the others and the position."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.reason.answer.wording import called
from geosdk.reason.linking.mentions import Mention, find_constants
from geosdk.reason.linking.names import CLASS_WORDS, NameSpotter, Span, Token, tokens_of
from geosdk.reason.program.syntax import MAX_MENTIONS, RELATION_SORTS
from geosdk.reason.program.values import Sort, Things
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.imported import ImportedTerms

MAX_MEANINGS = 40
_MASKED_KINDS = "continent country state city river lake sea range desert island mountain airport festival dish"
# The type that the policy sees in place of a name; the first class that fits decides.
MASKS = {
    "gs:WorldRegion": "continent",
    **{KINDS[name].iri: name for name in _MASKED_KINDS.split()},
    "dbo:Territory": "country",
    "gs:CityDistrict": "city",
    "dbo:Holiday": "festival",
    "dbo:Language": "language",
    "dbo:Currency": "currency",
    "gs:Script": "script",
    "gs:PlugType": "plug",
    "gs:Climate": "climate",
}
# Scores are prominences, so a point is a factor of ten in population.
KIND_PENALTY = {"label": 0.0, "alias": 0.3, "short": 1.0, "demonym": 0.5}
SPELLING_BONUS = 0.6
SAME_COUNTRY_BONUS = 0.8
CLOSE_BY_BONUS = 2.5
PEER_BONUS = 3.5
INSIDE_BONUS = 4.0
CLASS_WORD_BONUS = 6.0
CLOSE_BY_KM = 100.0
IN_TOWN_KM = 30.0
SHARED_HOLIDAY = 20
_QUALIFYING = ("", ",", "(", "in", "in the")


@dataclass(frozen=True)
class Whereabouts:
    """``earlier`` is the place that the conversation is about."""

    position: Position | None = None
    country: str | None = None
    earlier: Thing | None = None


class Linker:
    def __init__(self, spotter: NameSpotter, imported: ImportedTerms) -> None:
        self._spotter = spotter
        self._imported = imported

    def mentions(self, question: str, here: Whereabouts) -> list[Mention]:
        """Names, numbers and months, in order. Of too many, the last are kept."""

        def likelihood(match: NameMatch) -> float:
            return math.inf if self._imported.meaning(match.thing) else _prior(match, here)

        tokens, constants = tokens_of(question), find_constants(question)
        spans = _with_qualifiers(question, tokens, self._spotter.spans(question, tokens, constants, likelihood))
        found = [self._term(tokens, span) or _entity(question, tokens, span, spans, here) for span in spans]
        found += [
            constant for constant in constants if not any(name.overlaps(constant.start, constant.end) for name in found)
        ]
        return sorted(found, key=lambda mention: mention.start)[-MAX_MENTIONS:]

    def _term(self, tokens: Sequence[Token], span: Span) -> Mention | None:
        start, end = tokens[span.first].start, tokens[span.last].end
        for term in filter(None, (self._imported.meaning(match.thing) for match in span.matches)):
            if isinstance(term, Kind):
                return Mention(start, end, "kind", Sort.CLASS, term)
            mask = "quantity" if term.range == "number" else "property"
            return Mention(start, end, mask, RELATION_SORTS[term.range], term)
        return None


def _entity(question: str, tokens: Sequence[Token], span: Span, spans: Sequence[Span], here: Whereabouts) -> Mention:
    start, end = tokens[span.first].start, tokens[span.last].end
    text = question[start:end]
    others = {other: max(other.matches, key=lambda it: _prior(it, here)).thing for other in spans if other.matches}
    others.pop(span, None)
    peers = [thing for other, thing in others.items() if _are_set_against(tokens, span, other)]
    beside = [CLASS_WORDS[word] for word in _words_beside(tokens, span) if word in CLASS_WORDS]

    def score(match: NameMatch) -> float:
        thing = match.thing
        is_inside = any(_lies_in(thing, other) and match.kind != "demonym" for other in others.values())
        is_inside |= thing.is_a("dbo:Holiday") and not others and here.country in thing.countries
        return (
            _prior(match, here)
            + SPELLING_BONUS * ((thing.name or "").casefold() == text.casefold() or match.kind != "label")
            + is_inside * (INSIDE_BONUS if thing.is_a("dbo:Holiday") else SAME_COUNTRY_BONUS)
            + CLASS_WORD_BONUS * (match.kind != "demonym" and any(kind.holds(thing) for kind in beside))
            + PEER_BONUS * any(_is_peer(thing, peer) for peer in peers)
        )

    countries = {thing.iri for thing in others.values()} | {here.country}
    # Half the world has an Independence Day, so the best-known one is not meant abroad.
    is_shared = sum(match.thing.is_a("dbo:Holiday") for match in span.matches) >= SHARED_HOLIDAY and countries != {None}
    national = ("dbo:Holiday", "dbo:Festival") if is_shared else ("dbo:Holiday",)
    matches = [
        match for match in span.matches if not match.thing.is_a(*national) or countries & {*match.thing.countries}
    ]
    if not matches:
        unknown = Things((), meanings=True, name=text, written=text, says=f'I know no place or thing called "{text}"')
        return Mention(start, end, "name", Sort.THINGS, unknown)
    matches.sort(key=score, reverse=True)
    meanings, best = tuple(dict.fromkeys(match.thing for match in matches))[:MAX_MEANINGS], matches[0]
    mask = next((mask for name, mask in MASKS.items() if best.thing.is_a(name)), "landmark")
    if best.kind == "demonym" and mask != "continent":
        mask = "nationality"
    # "Spanish" may be the country or the language, and "dollars" any of many.
    name = text if mask in ("nationality", "currency") and len(meanings) > 1 else called(best.thing)
    return Mention(start, end, mask, Sort.THINGS, Things(meanings, meanings=True, name=name, written=text))


def _prior(match: NameMatch, here: Whereabouts) -> float:
    thing = match.thing
    score = thing.prominence - KIND_PENALTY[match.kind]
    if here.position and thing.position and distance_km(here.position, thing.position) <= CLOSE_BY_KM:
        # Of a chain's many shops, the nearest.
        return score + CLOSE_BY_BONUS - distance_km(here.position, thing.position) / CLOSE_BY_KM / 10
    return score + SAME_COUNTRY_BONUS * (here.country in thing.countries)


def _with_qualifiers(question: str, tokens: Sequence[Token], spans: Sequence[Span]) -> list[Span]:
    """Read "Portland, Maine" and "the Willis Tower in Chicago" as one name each."""
    joined: list[Span] = []
    for span in spans:
        previous = joined[-1] if joined else None
        between = question[tokens[previous.last].end : tokens[span.first].start].strip() if previous else None
        if previous and previous.matches and between in _QUALIFYING:
            regions = [match.thing for match in span.matches if match.kind != "demonym"]
            inside = tuple(
                match for match in previous.matches if any(_lies_in(match.thing, region) for region in regions)
            )
            is_list = previous.matches[0].thing.is_a("dbo:Country") and not (inside and inside[0].thing.has_shape)
            leading = [token.key for token in tokens[: previous.first] if token.key != "the"]
            is_asked = between.startswith("in") and leading[-1:] in (["is"], ["are"]) and "how" not in leading[-3:]
            if inside and not is_asked and not is_list:
                joined[-1] = Span(previous.first, span.last, inside)
                continue
        joined.append(span)
    return joined


def _words_beside(tokens: Sequence[Token], span: Span) -> Iterator[str]:
    """Words that may name its class: "Washington state", "the state of Georgia", "the river Jordan"."""
    before = ["", "", "", *(token.key for token in tokens[: span.first])]
    after = [*(token.key for token in tokens[span.last + 1 :]), "", ""]
    if before[-1] in ("river", "lake"):
        yield before[-1]
    if before[-1] == "of" and before[-3] == "the":
        yield before[-2]
    if after[0] in ("state", "city", "river", "province", "island"):
        yield after[0]
    if after[0] in ("a", "an") and before[-1] == "is":
        yield after[1]


def _are_set_against(tokens: Sequence[Token], span: Span, other: Span) -> bool:
    """As in "Georgia or Alabama" and "is Georgia bigger than Texas"."""
    first, second = sorted((span, other), key=lambda it: it.first)
    between = [token.key for token in tokens[first.last + 1 : second.first] if token.key != "the"]
    return between in ([], ["or"], ["and"]) or bool({"than", "border"} & set(between))


def _is_peer(thing: Thing, peer: Thing) -> bool:
    if peer.is_a("dbo:AdministrativeRegion"):
        return thing.is_a("dbo:AdministrativeRegion") and thing.countries == peer.countries
    return any(thing.is_a(name) and peer.is_a(name) for name in ("dbo:River", "dbo:Lake", "dbo:Mountain"))


def _lies_in(thing: Thing, region: Thing) -> bool:
    if region.is_a("dbo:City") and region.position and thing.position and not thing.is_a("dbo:City"):
        return not thing.has_shape and distance_km(region.position, thing.position) <= IN_TOWN_KM
    return region.iri in (*thing.countries, thing.state)
