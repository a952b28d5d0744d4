"""Steps that choose among a set by a relation: filter, rank and sum. A set is never cut short before that."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import shapely

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.reason.answer.wording import amount, called, listed, names_of, ordinal, plural, with_article
from geosdk.reason.operators import large_sets, megacities, tallies
from geosdk.reason.operators.logic import bounds, in_unit
from geosdk.reason.operators.relations import partly_known
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, some
from geosdk.reason.program.values import EVERY, WORLD, DeadEndError, Numbers, Result, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS, Kind, Relation

RUNNERS_UP = 5
# A border river counts for both banks.
BANK_DEGREES = 0.1
# A river with less of its course than this in a region is not ranked among that region's rivers.
LEAST_COURSE_SHARE = 0.25
# A part of an ocean that is smaller than this, or has no stated area, is an inlet and no sea of its own.
INLET_M2 = 1e11
# A set is still whole when no more than this share of it lacks the figure.
MISSING_SHARE = 0.1
# Of a class, this many are tried as the value of a relation. All the towns would take seconds.
MAX_PEERS = 5000
# Every town this large is in the world snapshot, so a filter above it gives a whole set.
SMALLEST_TOWN = 15_000
# The first three of a ranking are widely agreed. Further down, figures this close swap places between sources.
PODIUM = 3
DISPUTED_GAP = 0.1
DISPUTED_TRUST = 0.45
_ILL_BOUNDED = ("dbo:River", "dbo:Lake", "dbo:Sea", "dbo:Desert")
_COMPARED = {
    "more": "above", "less": "below", "same": "of", "at_least": "of at least", "at_most": "of at most",
    "about": "of about",
}  # fmt: skip
_EXTREMES = {"year": ("earliest", "latest"), "°": ("lowest", "highest")}


def where(hop: Hop, things: Things, relation: Relation, wanted: Result) -> Things:
    """The members whose relation includes ``wanted``."""
    how = f"with {wanted.name} as {relation.label}"
    if isinstance(wanted, Things) and relation.range == "text":
        # "Italian" is linked as a country, but a cuisine is a word, and may be one of several.
        how, word = f"with {wanted.written} as {relation.label}", name_key(wanted.written).replace(" ", ".")
        condition = f'FILTER(REGEX(STR(?object), "(^|[^a-z]){word or "$^"}s?($|[^a-z])", "i"))'
    elif isinstance(wanted, Things):
        some(wanted)
        if relation.name == "borders" and _is_across_levels(things, wanted):
            relation = RELATIONS.get("foreign_borders", relation)
        _require_range(hop, relation, wanted)
        condition = f"FILTER(?object IN ({', '.join(queries.term(thing.iri) for thing in _with_inlets(hop, wanted))}))"
    elif relation.range == "things":
        raise DeadEndError("not_understood", f"{wanted.name} is no {relation.label}")
    elif isinstance(wanted, Numbers):
        condition = f"FILTER(?object = {in_unit(wanted, relation.unit) * relation.scale})"
    else:
        words = ", ".join(f'"{({"yes": "true", "no": "false"}).get(key, key)}"' for key in sorted(wanted.keys))
        condition = f'FILTER(REPLACE(LCASE(STR(?object)), "[^a-z0-9]", "") IN ({words}))'
    if relation.range == "truth":
        negation = "" if "yes" in wanted.keys else " not"
        verbs = {"is": f"is{negation}", "are": f"are{negation}"}
        how = relation.those.format_map(verbs) if relation.those else f"that are{negation} {relation.label}"
    passing = _passing(hop, things, relation, condition, how)
    if isinstance(wanted, Things) and partly_known(hop, wanted.meant, relation):
        return replace(passing, whole=False, main=False, leaders=0)
    return passing


def filter_by(hop: Hop, things: Things, relation: Relation, comparison: str, bound: Numbers) -> Things:
    relation = relation.of(some(things)[0])
    limit = in_unit(bound, relation.unit)
    low, high = (end * relation.scale for end in bounds(comparison, limit, relation.unit))
    tests = [f"?object {sign} {end}" for sign, end in ((">=", low), ("<=", high)) if math.isfinite(end)]
    how = f"with {with_article(relation.label)} {_COMPARED[comparison]} {amount(limit, relation.unit)}"
    passing = _passing(hop, things, relation, f"FILTER({' && '.join(tests)})", how, lambda it: low <= it <= high)
    is_bounded = relation.name == "population" and round(max(low, 0)) >= SMALLEST_TOWN
    # If one of the leaders falls short, so do all that are not held.
    if high == math.inf and len(passing.members) < things.leaders < EVERY and tallies.leads(things, relation, "most"):
        return replace(passing, whole=True, main=True, leaders=EVERY)
    return replace(passing, whole=passing.whole or (things.main and is_bounded))


def rank(hop: Hop, things: Things, relation: Relation, order: str, place: Numbers | None = None) -> Things:
    """The member with the greatest or least value, or the one in a given place."""
    count = int(place.numbers[0]) if place else 1
    relation = relation.of(some(things)[0])
    rows = _ranked(hop, things, relation, order, count)
    if order == "most" and relation.name == "population" and things.members[0].is_a("dbo:City"):
        if urban := _by_urban_area(hop, things, rows, count):
            return urban
        rows = _ranked(hop, things, relation, order, count)
    if order == "most" and relation.name == "length" and things.region and things.region.has_shape:
        if count == 1:
            return _longest_within(hop, things, things.region, rows)
        shares = _course_shares(hop, things.region, rows)
        rows = [row for row in rows if shares[row] >= LEAST_COURSE_SHARE]
        if len(rows) < count:
            raise DeadEndError("not_covered", f"I do not know the {relation.label} of enough of {things.name}")
    if relation.name == "latitude":
        rows = _by_outermost_point(hop, rows, order)
    hop.keep(rows[:count])
    (winner,) = hop.things([rows[count - 1].subject])
    extreme = (f"{ordinal(count)} " if count > 1 else "") + _extreme(relation, order)
    says = f"of {things.name}, {called(winner)} has the {extreme} ({_figure(rows[count - 1], relation)})"
    trust = DISPUTED_TRUST if _is_disputed(winner, things, relation, rows, count) else 1.0
    return Things((winner,), name=called(winner), says=says, trust=trust)


def top(hop: Hop, things: Things, relation: Relation, order: str, size: Numbers) -> Things:
    count = round(in_unit(size, None))
    if not 0 < count <= queries.LONGEST_SET - RUNNERS_UP:
        raise DeadEndError("not_understood", f"I cannot list the first {size.name}")
    relation = relation.of(some(things)[0])
    rows = _ranked(hop, things, relation, order, count)[:count]
    hop.keep(rows)
    members = hop.things(row.subject for row in rows)
    name = f"the {count} of {things.name} with the {_extreme(relation, order)}"
    each = listed(f"{called(it)} ({_figure(row, relation)})" for it, row in zip(members, rows, strict=True))
    says = f"of {things.name}, the {count} with the {_extreme(relation, order)} are {each}"
    is_disputed = count > PODIUM and _is_world_of(things, "dbo:River")
    return Things(members, name=name, says=says, trust=DISPUTED_TRUST if is_disputed else 1.0)


def rank_count(hop: Hop, things: Things, counted: Relation | Kind, order: str) -> Things:
    """The members with the most or fewest values of a relation, or things of a class in them."""
    first, bound = some(things)[0], queries.members(things)
    link = next((kind.link for kind in KINDS.values() if kind.link and kind.holds(first)), None)
    if isinstance(counted, Relation):
        pattern, label = queries.stated(bound, counted.predicates[:1]), plural(counted.label)
        is_whole = not counted.vague and (order == "most" or bool(counted.complete))
    else:
        pattern, label = f"?object a <{counted.full_iri}> LATERAL {{ ?object {link} ?subject }}", counted.plural
        claims = hop.knowledge.sources.covering(counted.full_iri, hop.position(first, scale_km=None))
        is_whole = link is not None and not counted.vague and any(claim.whole for claim in claims)
    if not (things.whole and is_whole) or (isinstance(counted, Relation) and partly_known(hop, things.meant, counted)):
        raise DeadEndError("not_covered", f"I do not hold all the {label} of all {things.name}")
    found = hop.knowledge.store.select(f"SELECT DISTINCT ?subject ?object WHERE {{ {pattern} }}")
    counts = Counter(row["subject"] for row in found)
    best = (max if order == "most" else min)(counts[thing.iri] for thing in things.meant)
    winners = tuple(thing for thing in things.meant if counts[thing.iri] == best)
    shown = queries.one_of("subject", (thing.iri for thing in winners))
    hop.fetch(queries.facts(shown, counted.predicates[:1] if isinstance(counted, Relation) else ["rdfs:label"]))
    verb, extreme = "have" if len(winners) > 1 else "has", "most" if order == "most" else "fewest"
    says = f"of {things.name}, {names_of(winners)} {verb} the {extreme} {label} ({best})"
    return Things(winners, name=names_of(winners), says=says)


def total(hop: Hop, things: Things, relation: Relation) -> Numbers:
    relation = relation.of(some(things)[0])
    figures = {}
    if things.whole and large_sets.is_large(things):
        figures = {iri: figure / relation.scale for figure, iri in large_sets.figures(hop, things, relation)}
        hop.fetch(queries.facts(_shown(things.meant), relation.predicates))
    elif things.whole:
        rows = hop.fetch(queries.facts(queries.members(things), relation.predicates))
        figures = {row.subject: float(row.object) / relation.scale for row in rows}
    if len(figures) < len(things.meant):
        raise DeadEndError("not_covered", f"I do not know the {relation.label} of all {things.name}")
    name = f"the total {relation.label} of {things.name}"
    return Numbers((sum(figures.values()),), relation.unit, name=name, says=f"{name} is {{0}}")


def _ranked(hop: Hop, things: Things, relation: Relation, order: str, count: int) -> list[Row]:
    """One row a member, in order, with some runners-up."""
    # Depths are held for the deepest lakes of the world, and elsewhere for the famous ones.
    leaders = min(things.leaders, 1) if relation.name == "depth" and not _is_world_of(things) else things.leaders
    if not things.whole and not (tallies.leads(things, relation, order) and count <= leaders):
        raise DeadEndError("not_covered", f"I do not hold all of {things.name}, so I cannot rank them that way")
    is_listed = things.whole and len(things.members) <= queries.LONGEST_SET
    limit = queries.LONGEST_SET if is_listed else count + RUNNERS_UP
    if large_sets.is_large(things):
        sign = -1 if order == "most" else 1
        figures = ((sign * figure, iri) for figure, iri in large_sets.figures(hop, things, relation))
        bound = queries.one_of("subject", (iri for _, iri in heapq.nsmallest(limit, figures)))
    else:
        bound = queries.members(things)
    rows: dict[str, Row] = {}
    for row in hop.fetch(queries.ranked(bound, relation.predicates, descending=order == "most", limit=limit)):
        rows.setdefault(row.subject, row)
    for stray in _mostly_elsewhere(hop, things):
        rows.pop(stray.iri, None)
    if len(rows) < count or (is_listed and len(rows) < (1 - MISSING_SHARE) * len(things.meant)):
        raise DeadEndError("not_covered", f"I do not know the {relation.label} of enough of {things.name}")
    return list(rows.values())


def _mostly_elsewhere(hop: Hop, things: Things) -> list[Thing]:
    """The countries of a continent that have neither their capital nor their middle in it, as Turkey in Europe."""
    if not (things.region and things.region.is_a("dbo:Continent") and things.members[0].is_a("dbo:Country")):
        return []
    store, continent = hop.knowledge.store, queries.term(things.region.iri)
    abroad = f"?subject dbo:capital ?capital FILTER NOT EXISTS {{ ?capital dbo:continent {continent} }}"
    spanning = f"?subject a dbo:Country ; dbo:continent {continent}, ?other FILTER(?other != {continent}) {abroad}"
    strays = []
    for country in hop.knowledge.members(spanning):
        town = country.position and hop.knowledge.spatial.nearest(country.position, "dbo:City", limit_km=1000)
        if town and not store.select(f"SELECT * {{ <{town.thing.iri}> dbo:continent {continent} ; a ?class }}"):
            strays.append(country)
    return strays


def _by_urban_area(hop: Hop, towns: Things, within_limits: Sequence[Row], count: int) -> Things | None:
    """The town in that place by its urban area, if that is another than by the people within its limits."""
    rows = megacities.ranked(hop, towns, count)
    if not rows or rows[-1].subject == within_limits[count - 1].subject:
        return None
    winner, rival = hop.things([rows[-1].subject, within_limits[count - 1].subject])
    extreme = (f"{ordinal(count)} " if count > 1 else "") + f"greatest {megacities.MEASURE}"
    people, limited = (amount(float(row.object), None) for row in (rows[-1], within_limits[count - 1]))
    says = f"of {towns.name}, {called(winner)} had the {extreme} ({people}); by city limits it is {called(rival)}"
    return Things((winner,), name=called(winner), says=f"{says} ({limited})")


def _is_world_of(things: Things, *classes: str) -> bool:
    return bool(things.region and things.region.iri == WORLD) and (not classes or things.members[0].is_a(*classes))


def _is_disputed(winner: Thing, things: Things, relation: Relation, rows: Sequence[Row], count: int) -> bool:
    """Atlases measure rivers, seas and deserts between different ends, and so list them in different orders."""
    if relation.name not in tallies.SIZES or not winner.is_a(*_ILL_BOUNDED):
        return False
    # Lists of the world's rivers are mostly of whole systems, and those of its deserts may count the Arctic.
    if (count > PODIUM and _is_world_of(things, "dbo:River")) or (count > 1 and _is_world_of(things, "dbo:Desert")):
        return True
    own, rivals = float(rows[count - 1].object), [*rows[max(count - 2, 0) : count - 1], *rows[count : count + 1]]
    is_close = any(abs(float(row.object) - own) < DISPUTED_GAP * own for row in rivals)
    is_sea = winner.is_a("dbo:Sea") and not winner.is_a("dbo:Ocean")
    return (is_sea and count > 1) or (is_close and count > PODIUM)


def _longest_within(hop: Hop, things: Things, region: Thing, rows: Sequence[Row]) -> Things:
    """France's longest river is the Loire, though the Rhine is longer: only the part in the region counts."""
    shares = _course_shares(hop, region, rows)
    row = max(rows, key=lambda row: shares[row] * float(row.object))
    (winner,) = hop.things([row.subject])
    hop.keep([row])
    in_all = _figure(row, RELATIONS["length"])
    says = f"of {things.name}, {called(winner)} ({in_all} in all) has the longest course there"
    return Things((winner,), name=called(winner), says=says)


def _course_shares(hop: Hop, region: Thing, rows: Sequence[Row]) -> dict[Row, float]:
    """How much of each river's course lies in a region."""
    spatial, shares = hop.knowledge.spatial, {}
    pieces = shapely.STRtree(shapely.get_parts(spatial.shape(region)))
    for river, row in zip(hop.things(row.subject for row in rows), rows, strict=True):
        share = 1 / max(len(river.countries), 1)
        if river.has_shape:
            course = shapely.points(shapely.get_coordinates(shapely.segmentize(spatial.shape(river), BANK_DEGREES)))
            share = len(set(pieces.query(course, "dwithin", BANK_DEGREES / 3)[0])) / len(course)
        shares[row] = share
    return shares


def _with_inlets(hop: Hop, wanted: Things) -> tuple[Thing, ...]:
    """New Hampshire is on the Gulf of Maine, and so on the Atlantic. The Gulf of Mexico is a sea of its own."""
    if not wanted.members[0].is_a("dbo:Ocean"):
        return wanted.members
    large = f"?subject dbo:areaTotal ?area FILTER(?area >= {INLET_M2})"
    inlets = f"?subject dbo:isPartOf <{wanted.members[0].iri}> FILTER NOT EXISTS {{ {large} }}"
    return wanted.members + hop.knowledge.members(inlets)


def _by_outermost_point(hop: Hop, rows: Sequence[Row], order: str) -> list[Row]:
    """The northernmost country is the one that reaches furthest north, wherever its middle is."""
    reach = {}
    for thing, row in zip(hop.things(row.subject for row in rows), rows, strict=True):
        shape = hop.knowledge.spatial.shape(thing)
        reach[row] = -shape.bounds[3] if order == "most" else shape.bounds[1]
    return sorted(reach, key=reach.__getitem__)


def _extreme(relation: Relation, order: str) -> str:
    return f"{_EXTREMES.get(relation.unit or '', ('smallest', 'greatest'))[order == 'most']} {relation.label}"


def _figure(row: Row, relation: Relation) -> str:
    return amount(float(row.object) / relation.scale, relation.unit)


def _is_across_levels(things: Things, wanted: Things) -> bool:
    return (
        bool(things.members) and KINDS["state"].holds(things.members[0]) and KINDS["country"].holds(wanted.members[0])
    )


def _require_range(hop: Hop, relation: Relation, wanted: Things) -> None:
    """No state has a monument as its coast, but that is a misreading, not an empty set."""
    kinds = queries.one_of("class", {name for thing in wanted.members for name in thing.classes})
    predicates = "|".join(map(queries.term, relation.predicates))
    # The first is a quick look-up, and nearly always enough.
    peers = f"{{ SELECT ?peer WHERE {{ {kinds} LATERAL {{ ?peer a ?class }} }} LIMIT {MAX_PEERS} }}"
    patterns = (f"?any {predicates} <{wanted.members[0].iri}>", f"{peers} LATERAL {{ ?any {predicates} ?peer }}")
    if not any(hop.knowledge.store.select(f"SELECT ?any WHERE {{ {pattern} }} LIMIT 1") for pattern in patterns):
        raise DeadEndError("not_understood", f"{wanted.name} is no {relation.label}")


def _shown(members: Sequence[Thing]) -> str:
    return queries.one_of("subject", (thing.iri for thing in members[: queries.LONGEST_SET]))


def _tested(
    hop: Hop, things: Things, relation: Relation, condition: str, test: Callable[[float], bool] | None
) -> tuple[set[str], float, str | None]:
    """The IRIs that pass, the share of the members that have the relation, and a pattern that binds the former."""
    if not large_sets.is_large(things):
        stated = queries.stated(queries.members(things), relation.predicates)
        known, passing = (
            {row["subject"] for row in hop.knowledge.store.select(f"SELECT DISTINCT ?subject WHERE {{ {pattern} }}")}
            for pattern in (stated, f"{stated} {condition}")
        )
        return passing, len(known) / len(things.meant), f"{stated} {condition}"
    if test is None or not large_sets.is_indexed(relation):
        passing = large_sets.passing(hop, things, relation, condition)
        return passing, large_sets.known_share(hop, things, relation), None
    figures = large_sets.figures(hop, things, relation)
    return {iri for figure, iri in figures if test(figure)}, len({iri for _, iri in figures}) / len(things.meant), None


def _passing(
    hop: Hop, things: Things, relation: Relation, condition: str, how: str, test: Callable[[float], bool] | None = None
) -> Things:
    """``test`` is the SPARQL ``condition`` again, where that is one on a figure."""
    name = f"{things.name} {how}"
    if not things.members:
        return replace(things, name=name)
    passing, known_share, pattern = _tested(hop, things, relation, condition, test)
    if not (known_share or passing):
        raise DeadEndError("not_covered", f"I do not know the {relation.label} of any of {things.name}")
    kept = tuple(thing for thing in things.meant if thing.iri in passing)
    bound = queries.members(things) if pattern else _shown(kept)
    hop.fetch(queries.facts(bound, relation.predicates, condition, limit=queries.LONGEST_SET))
    checked = bool(relation.complete) or known_share >= 1 - MISSING_SHARE
    says = f"{name} {'include' if len(kept) == 1 else 'are'} {'only ' * (len(kept) == 1)}{names_of(kept)}"
    return replace(
        things,
        members=kept,
        total=None,
        meanings=False,
        whole=things.whole and checked,
        main=things.main and checked,
        pattern=pattern,
        name=name,
        says=says if kept else f"I find none of {name}",
    )
