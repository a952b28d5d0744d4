"""Steps about what a place has or allows. A place that is not tagged either way is unknown, never a "no"."""

from geosdk.reason.operators import candidates
from geosdk.reason.operators.relations import follow
from geosdk.reason.operators.venues import venue_meant, venue_name
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, some
from geosdk.reason.program.values import HERE, DeadEndError, Things, Truth
from geosdk.reason.vocabulary import KINDS, RELATIONS, Kind
from geosdk.reason.vocabulary.conditions import Condition
from geosdk.reason.vocabulary.tag_rules import predicate_of


def having(hop: Hop, kind: Kind, condition: Condition) -> Kind:
    return kind.narrowed(condition)


def meets(hop: Hop, place: Things, condition: Condition) -> Truth:
    thing = some(place)[0]
    is_region = thing.iri == HERE or any(KINDS[name].holds(thing) for name in ("country", "state", "city"))
    if is_region and condition.relation in RELATIONS:
        custom = follow(hop, place, RELATIONS[condition.relation])
        if isinstance(custom, Truth):
            return custom
    thing = venue_meant(hop, place)
    tags = candidates.tags_of(hop.knowledge, [thing], condition.keys)[thing.iri]
    hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), list(map(predicate_of, condition.keys))))
    verdict, subject = condition.test(thing, tags), venue_name(thing)
    if verdict is None and thing.position:
        candidates.require_tags(hop.knowledge, thing.position, [condition])
    if verdict is None or (condition.is_open_ended and not verdict):
        raise DeadEndError("not_covered", f"the map does not say whether {subject} {condition.affirmed}")
    says = f"{subject} {condition.affirmed if verdict else condition.denied}"
    return Truth(verdict, (thing,), place.reached, says=says)
