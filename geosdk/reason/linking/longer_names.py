"""The places whose names people shorten or respell: "Jerez" de la Frontera, "Nara"-shi, "Kruger" National Park."""

import re
from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import Gazetteer, NameMatch
from geosdk.reason.linking.namesakes import is_seat_of
from geosdk.reason.linking.ordinary_words import MIN_AS_WORD
from geosdk.reason.linking.ranker import Group, group_of

# The prominence of a town of 25,000, and of a sight that is known abroad.
MIN_SHORTENED_TOWN = 4.4
MIN_SHORTENED_SIGHT = 5.5
# A town with more to its name must be this much more prominent than one that is called just so.
MIN_LEAD = 0.3
_CITY = re.compile(r"city|shi")
_OF_TOWNS = re.compile(r"(?:de|del|da|do|dos|di|upon|on|en|sur|les|am|an der|ob der|im|aan|nad) .+")
_OF_SIGHTS = re.compile(r"falls|castle|palace|beach|bay|canyon|glacier|national park")
_DIGRAPH = re.compile(r"(?<=[aou])e|(?<=a)a")


def with_longer_names(gazetteer: Gazetteer, key: str, matches: Sequence[NameMatch]) -> list[NameMatch]:
    """Add to the ``matches`` of a name key the better-known places whose name goes on from it."""
    rests = {
        longer: rest
        for longer in gazetteer.keys_starting(f"{key} ", least_prominence=MIN_SHORTENED_TOWN)
        for rest in [longer.removeprefix(f"{key} ")]
        if any(pattern.fullmatch(rest) for pattern in (_CITY, _OF_TOWNS, _OF_SIGHTS))
    }
    known = {match.thing.iri for match in matches if match.kind != "short"}
    meant = [
        replace(longer, kind="alias", key=key)
        for longer in (gazetteer.named(rests) if rests else ())
        if longer.thing.iri not in known and _is_meant(longer, rests[longer.key], matches)
    ]
    return [*meant, *matches]


def without_digraphs(key: str) -> str:
    """As name keys spell it: "Aarhus" is Århus, and "Goettingen" is Göttingen."""
    return _DIGRAPH.sub("", key)


def _is_meant(longer: NameMatch, rest: str, matches: Sequence[NameMatch]) -> bool:
    thing, rivals = longer.thing, [match.thing for match in matches]
    best = max((rival.prominence for rival in rivals), default=0.0)
    if _OF_SIGHTS.fullmatch(rest):
        # "Buckingham" is the town, as the palace is named after it.
        has_town = any(group_of(rival) is Group.TOWN and rival.countries == thing.countries for rival in rivals)
        is_famous = thing.is_a("gs:Landmark") and thing.prominence >= MIN_SHORTENED_SIGHT
        return is_famous and best < MIN_SHORTENED_TOWN and not has_town
    if any(is_seat_of(thing, rival) for rival in rivals):
        return True
    if _CITY.fullmatch(rest):
        return thing.is_a("dbo:City") and thing.prominence > max(best, MIN_AS_WORD)
    return thing.is_a("dbo:City", "gs:OldTown") and thing.prominence > best + MIN_LEAD
