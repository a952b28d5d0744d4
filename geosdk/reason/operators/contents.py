"""The things of a class that lie in a region, and how sure it is that those are all."""

from dataclasses import replace

from geosdk.knowledge.coverage import WHOLE_WORLD
from geosdk.knowledge.gazetteer import COUNTY, Thing
from geosdk.reason.answer.wording import called, names_of
from geosdk.reason.operators import candidates, nearness, tallies
from geosdk.reason.operators.containment import at, festivals_at
from geosdk.reason.operators.holders import country_of, is_spot
from geosdk.reason.operators.relations import OTHER_MEANING_MARGIN
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some
from geosdk.reason.program.values import EVERY, HERE, WORLD, DeadEndError, Things
from geosdk.reason.vocabulary import KINDS, Kind


def all_in(hop: Hop, kind: Kind, region: Things) -> Things:
    """The things of a class in a region. New York City has no mountain ranges, so there the state is meant."""
    found = _all_in(hop, kind, region)
    first = region.members[0]
    for other in region.members[1:] if region.meanings and not found.members else ():
        if other.has_shape and not first.has_shape and other.prominence >= first.prominence - OTHER_MEANING_MARGIN:
            return _all_in(hop, kind, replace(region, members=(other,)))
    if not found.members and kind.name in ("country", "continent") and KINDS["country"].holds(first):
        raise DeadEndError("not_understood", f"I hold {called(first)} as one country, with no {kind.plural} in it")
    return found


def _all_in(hop: Hop, kind: Kind, region: Things) -> Things:
    regions = some(region)
    if regions[0].iri == HERE and kind.name == "festival" and (held := festivals_at(hop, kind, region)):
        return held
    if regions[0].iri == HERE and kind.national:
        regions = some(at(hop, KINDS["country"], region))
    elif kind.national and is_spot(regions[0]) and kind.name == "dish" and (country := country_of(hop, regions[0])):
        regions = (country,)
    first = regions[0]
    if kind.like and first.iri != HERE:
        if not kind.unites:
            raise DeadEndError("not_covered", f"I do not hold all the {kind.plural} in {names_of(regions)}")
        kind = kind if first.is_a(COUNTY) else KINDS[kind.like]
    name = f"the {kind.plural} {'of the world' if first.iri == WORLD else 'in ' + names_of(regions)}"
    scope = next((other for other in KINDS.values() if other.link and other.holds(first)), None)
    claims = [hop.knowledge.sources.covering(kind.full_iri, _extent(hop, thing)) for thing in regions]
    is_local = all(claims) and not any(claim.source.area.covers(WHOLE_WORLD) for claim in claims[0])
    is_linked = bool(scope or kind.link) and not (kind.name == "island" and first.is_a("dbo:Sea"))
    if first.iri != WORLD and first.has_shape and (is_local or not is_linked):
        members, pattern = nearness.on(hop, kind, one(region)), None
    elif first.iri != WORLD and (is_local or not is_linked or first.iri == HERE):
        return nearness.around(hop, kind, region)
    else:
        if first.position:
            candidates.claims_at(hop.knowledge, kind, first.position)
        members, pattern = _linked_members(hop, kind, regions, scope)
        if kind.conditions:
            members, pattern = tuple(nearness.meeting(hop, kind, members, f"in {names_of(regions)}")), None
    if kind.conditions:
        name += " (as far as the map is tagged)"
    main = all(found and found[0].whole for found in claims)
    tally = tallies.tally_of(hop.knowledge, kind, first) if len(regions) == 1 else tallies.Tally()
    usual = tallies.LEADERS.get("world" if first.iri == WORLD else scope.name if scope else "", 0) * all(claims)
    # A region that is named for its members, as the Great Lakes are, has no others.
    is_group = first.is_a("gs:WorldRegion") and (first.name or "").lower().endswith(kind.plural)
    whole = main and (is_group or not kind.vague)
    if tally.total:
        tallies.cite(hop, tally)
    if not (main or tally.total):
        name = name.replace("the ", "the well-known ", 1)
    says = f"{name} {'are' if whole else 'include'} {names_of(members)}"
    return Things(
        members,
        whole=whole,
        main=main,
        leaders=EVERY if main else max(usual, tally.leaders),
        total=tally.total,
        pattern=pattern,
        region=first if len(regions) == 1 else None,
        name=name,
        says=says if members else f"I find none of {name}",
    )


def _linked_members(
    hop: Hop, kind: Kind, regions: tuple[Thing, ...], scope: Kind | None
) -> tuple[tuple[Thing, ...], str]:
    typed = " UNION ".join(f"{{ ?subject rdf:type {queries.term(name)} }}" for name in kind.searched)
    pattern = f"{typed} ."
    if regions[0].iri != WORLD:
        ways = [f"{{ ?subject {scope.link} ?region }}"] if scope else []
        ways += [f"{{ ?region {kind.link} ?subject }}"] if kind.link else []
        bound = queries.one_of("region", (thing.iri for thing in regions))
        if graphs := hop.knowledge.graphs_placing(kind.searched):
            bound += f" {queries.one_of('graph', graphs)}"
            ways = [f"{{ GRAPH ?graph {way} }}" for way in ways]
        # Two scans and a join: looking up the class of all that is in a country takes twenty times as long.
        sides = (f"{bound} LATERAL {{ {' UNION '.join(ways)} }}", typed)
        pattern = " ".join(f"{{ SELECT ?subject WHERE {{ {side} }} }}" for side in sides)
        if regions[0].is_a(COUNTY):  # it holds too few for a scan to pay
            pattern = f"{sides[0]} LATERAL {{ {typed} }}"
    if kind.without:
        pattern += f" FILTER NOT EXISTS {{ ?subject rdf:type {kind.without} }}"
    is_every_city = regions[0].iri == WORLD and kind.searched == ["dbo:City"]
    members = hop.knowledge.cities if is_every_city else hop.knowledge.members(pattern)
    classes = ", ".join(map(queries.term, kind.searched))
    shown = queries.one_of("subject", (thing.iri for thing in members[: queries.LONGEST_SET]))
    hop.fetch(queries.facts(shown, ["rdf:type"], f"FILTER(?object IN ({classes}))"))
    return members, pattern


def _extent(hop: Hop, thing: Thing) -> object:
    """What a source must cover to speak for a region."""
    if (
        thing.iri == WORLD
        or thing.is_a("dbo:Continent", "gs:WorldRegion")
        or (thing.position is None and thing.iri != HERE)
    ):
        return WHOLE_WORLD
    return hop.knowledge.spatial.shape(thing) if thing.has_shape else hop.position(thing, scale_km=None)
