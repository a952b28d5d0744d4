"""Steps on earlier results: sets, counts, comparisons and yes or no."""

import math
from dataclasses import replace
from datetime import timedelta

import shapely

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.knowledge.zones import zone_named
from geosdk.reason.answer.wording import called, names_of, statement
from geosdk.reason.linking.units import convert, convertible
from geosdk.reason.operators import megacities, tallies
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, some
from geosdk.reason.program.values import EVERY, DeadEndError, Numbers, Pair, Result, Things, Truth, Words
from geosdk.reason.vocabulary import KINDS
from geosdk.results import Reason

LIVE = "that needs live data, and I work offline"
# Entry rules, medicine and danger change, and an old answer can do harm: say where to look instead.
DECLINED: dict[str, tuple[Reason, str]] = {
    "live": ("needs_live_data", LIVE),
    "prices": ("needs_live_data", "prices and exchange rates change, and I work offline"),
    "visas": ("needs_live_data", "rules on visas and customs change; ask that country's embassy or foreign ministry"),
    "health": (
        "needs_live_data",
        "advice on vaccines and medicine changes; ask a doctor, a pharmacist or a travel clinic",
    ),
    "safety": ("needs_live_data", "how safe a place is can change quickly; read your government's travel advice"),
    "routes": (
        "not_covered",
        "I hold no routes, travel times or timetables, only straight lines; try a navigation app",
    ),
    "other": ("not_understood", "that is not something that my maps and facts can tell"),
}
# Measured figures this close may be in the other order in another source.
CLOSE_CALL = 0.01
CLOSE_CALL_TRUST = 0.7
EQUAL_WITHIN = 1e-3
# How far from "about" a figure still is: a share of it, or a margin on scales whose zero is arbitrary.
ABOUT_SHARE = 0.15
ABOUT_MARGINS: dict[str | None, float] = {"year": 10, "°C": 3, "°": 2}
EDGE_DEGREES = 0.05
# Classes that are held only in part, but whose every member is linked to its regions.
_PLACED = ("dbo:Mountain", "dbo:Island")
_EXACT_UNITS = ("year", "hours", "V", "°")


def decline(hop: Hop, reason: str) -> Result:
    raise DeadEndError(*DECLINED[reason])


def also(hop: Hop, first: Result, second: Result) -> Pair:
    for part in (first, second):
        if not part.says or (isinstance(part, Things) and not part.members):
            raise DeadEndError(
                "not_covered" if part.says else "not_understood", part.says or f"{part.name} asks nothing"
            )
    return Pair((first, second))


def both(hop: Hop, first: Things, second: Things) -> Things:
    members = tuple(dict.fromkeys(_listed(first) + _listed(second)))
    name = names_of(members) if len(members) <= 4 else f"{first.name} and {second.name}"
    return _set(members, first, second, name=name, says=_together(first, second) or name)


def intersect(hop: Hop, first: Things, second: Things) -> Things:
    _require_alike(first, second)
    if _are_oceans(second) and not _are_oceans(first):
        first, second = second, first
    shared = _keys_for(hop, first, second)
    members = tuple(thing for thing in _listed(first) if thing.iri in shared)
    name = f"those that are among both {first.name} and {second.name}"
    says = f"{_are(members)} among both {first.name} and {second.name}"
    found = _set(members, first, second, name=name, says=says)
    for sure, other in ((first, second), (second, first)):
        if sure.whole and (other.main or _are_tested(sure, other)):
            found = replace(found, whole=True, main=True, leaders=EVERY)
        if len(members) == 1 and sure.meant == members and len(other.meant) > 1:
            return replace(found, name=sure.name, says=f"{names_of(members)} is one of {other.name}")
    return replace(found, name=first.name, says=f"{first.name} fits both") if first.meant == second.meant else found


def exclude(hop: Hop, first: Things, second: Things) -> Things:
    _require_alike(first, second)
    if not (second.main or _are_tested(first, second)):
        raise DeadEndError("not_covered", f"I do not hold all of {second.name}")
    dropped = _keys_for(hop, first, second)
    if not second.main:
        dropped |= _on_the_edge(hop, first, second.region)
    if len(second.of) == 1:
        dropped |= {second.of[0].iri}  # Brazil is no country that Brazil does not border
    members = tuple(thing for thing in _listed(first) if thing.iri not in dropped)
    name = f"{first.name}, leaving out {second.name}"
    pattern = None
    if first.pattern and len(second.members) < len(members):
        pattern = f"{first.pattern} FILTER(?subject NOT IN ({', '.join(f'<{iri}>' for iri in sorted(dropped))}))"
    says = f"of {first.name}, {_are(members)} not {'' if len(second.meant) == 1 else 'among '}{second.name}"
    if len(second.of) > 1 and first.keys == {thing.iri for thing in second.of}:
        linked = second.name.removeprefix("the ").partition(" of ")[0]
        who = f"{names_of(members) or 'none'} {'have' if len(members) > 1 else 'has'}"
        says = f"of {first.name}, {who} no {linked} among the others"
    leaders = tallies.leaders_among(hop, first, {thing.iri for thing in members})
    return replace(
        first, members=members, meanings=False, leaders=leaders, total=None, pattern=pattern, name=name, says=says
    )


def count(hop: Hop, things: Things) -> Numbers:
    members = _listed(things)
    if things.total:
        return Numbers((things.total,), name=f"the number of {things.name}", says=f"{things.name} number {{0}}")
    if not things.whole:
        raise DeadEndError("not_covered", f"I do not hold all of {things.name}, so I cannot count them")
    if len(members) > 1 and all(thing.is_a("gs:TimeZone") for thing in members):
        return _count_clocks(hop, things)
    name = things.name if len(members) != 1 else "those"
    says = f"{things.says}: {{0}} in all" if len(members) <= 20 else f"{things.name} number {{0}}"
    return Numbers((len(members),), name=f"the number of {name}", says=says if members else things.says)


def exists(hop: Hop, things: Things) -> Truth:
    if not _listed(things) and not things.main:
        raise DeadEndError("not_covered", f"I know of none of {things.name}, but I do not hold them all")
    return Truth(bool(things.members), says=things.says)


def same(hop: Hop, first: Result, second: Result) -> Truth:
    """Whether two results share a value."""
    says = _together(first, second)
    if isinstance(first, Numbers) and isinstance(second, Numbers):
        return compare(hop, first, "same", second)
    if isinstance(first, Things) and isinstance(second, Things):
        first, second = (second, first) if _are_oceans(second) and first.of else (first, second)
        shared = bool(first.keys & _keys_for(hop, first, second) or _namesakes(first) & _namesakes(second))
        if not shared:
            _require_alike(first, second)
            if not (first.main and second.main):
                raise DeadEndError("not_covered", f"I do not hold all of {(second if first.main else first).name}")
        return Truth(shared, says=says)
    if isinstance(first, Things) or isinstance(second, Things):
        things, other = (first, second) if isinstance(first, Things) else (second, first)
        if name_key(things.name).replace(" ", "") in other.keys:
            return Truth(True, says=says)
        raise DeadEndError("not_understood", f"I cannot compare {things.name} with {other.name}")
    return Truth(bool(first.keys & second.keys), says=says)


def negate(hop: Hop, claim: Truth) -> Truth:
    return replace(claim, truth=not claim.truth, trust=1.0)


def compare(hop: Hop, first: Numbers, comparison: str, second: Numbers) -> Truth:
    first, second = megacities.comparable(hop, first, second)
    a, b = _pair(first, second)
    low, high = bounds(comparison, b, first.unit or second.unit)
    truth = low <= a <= high
    for ranged, other in ((first, b), (second, a)):
        if ranged.earliest is not None and ranged.earliest < other < ranged.numbers[0]:
            raise DeadEndError("unsure", f"{statement(ranged)}, so partly before and partly after")
    return Truth(truth, says=_together(first, second), trust=_trust(first, a, b))


def difference(hop: Hop, first: Numbers, second: Numbers) -> Numbers:
    a, b = _pair(first, second)
    if math.isinf(a) or math.isinf(b):
        raise DeadEndError("unsure", f"{_together(first, second)}, so there is no figure for the difference")
    unit = "years" if first.unit == "year" else first.unit or second.unit
    says = f"the difference is {{0}}: {_together(first, second)}"
    return Numbers((abs(a - b),), unit, is_difference=True, name="the difference", says=says)


def choose(hop: Hop, first: Numbers, second: Numbers, order: str) -> Result:
    """The subject of the greater or the lesser number or, for one place in two months, the month."""
    first, second = megacities.comparable(hop, first, second)
    a, b = _pair(first, second)
    if (
        a == b
        or not (first.subjects and second.subjects)
        or (first.subjects, first.name) == (second.subjects, second.name)
    ):
        raise DeadEndError("unsure", _together(first, second) or "I cannot choose between those")
    winner = first if (a > b) == (order == "most") else second
    if first.subjects == second.subjects:
        return Words((winner.name,), name=winner.name, says=f"it is {winner.name}: {_together(first, second)}")
    name = called(winner.subjects[0])
    says = f"it is {name}: {_together(first, second)}"
    return Things(winner.subjects, reached=winner.reached, name=name, says=says, trust=_trust(first, a, b))


def bounds(comparison: str, figure: float, unit: str | None) -> tuple[float, float]:
    """The least and the greatest value that pass a comparison with ``figure``."""
    near = ABOUT_MARGINS.get(unit, ABOUT_SHARE * abs(figure))
    return {
        "more": (figure + EQUAL_WITHIN, math.inf),
        "less": (-math.inf, figure - EQUAL_WITHIN),
        "at_least": (figure - EQUAL_WITHIN, math.inf),
        "at_most": (-math.inf, figure + EQUAL_WITHIN),
        "same": (figure - EQUAL_WITHIN, figure + EQUAL_WITHIN),
        "about": (figure - near, figure + near),
    }[comparison]


def in_unit(numbers: Numbers, unit: str | None) -> float:
    """The one number, in ``unit``. A constant that names no unit is taken to be in it."""
    if len(numbers.numbers) != 1:
        raise DeadEndError("unsure", f"{statement(numbers)}, and I cannot tell which one you mean")
    is_bare = numbers.unit is None and not numbers.says
    if is_bare or (numbers.unit, unit) == ("°C", "°"):
        return numbers.numbers[0]
    if not convertible(numbers.unit, unit):
        raise DeadEndError("not_understood", f"I cannot compare {numbers.name} with a figure in {unit or 'no unit'}")
    return convert(numbers.numbers[0], numbers.unit, unit)


def _count_clocks(hop: Hop, zones: Things) -> Numbers:
    """The time zone database has a zone for each history of the clocks, and people count today's standard times."""
    moments = [hop.setting.moment.astimezone(zone_named(zone.name or "UTC")) for zone in zones.members]
    offsets = {(moment.utcoffset() or timedelta()) - (moment.dst() or timedelta()) for moment in moments}
    says = f"{zones.name} number {{0}}, counting those with the same standard time as one"
    return Numbers((len(offsets),), name=f"the number of {zones.name}", says=says)


def _are_tested(things: Things, those_in_region: Things) -> bool:
    """Whether each of the things would be in the other set if it belonged there, though that set is not whole."""
    if not (those_in_region.region and those_in_region.members):
        return False
    shared = frozenset.intersection(*(thing.classes for thing in those_in_region.members))
    return any(all(thing.is_a(name) for thing in things.meant) for name in _PLACED if expand(name) in shared)


def _on_the_edge(hop: Hop, things: Things, region: Thing | None) -> set[str]:
    """A summit on a boundary may be linked to only one side of it."""
    if region is None or not region.has_shape:
        return set()
    pieces = shapely.STRtree(shapely.get_parts(hop.knowledge.spatial.shape(region)))
    return {
        thing.iri
        for thing in things.meant
        if thing.position and pieces.query(shapely.Point(*thing.position[::-1]), "dwithin", EDGE_DEGREES).size
    }


def _are_oceans(things: Things) -> bool:
    return bool(things.members) and all(thing.is_a("dbo:Ocean") for thing in things.meant)


def _keys_for(hop: Hop, things: Things, others: Things) -> set[str]:
    """The keys of ``others``. Set against oceans, a coast on the Yellow Sea is a coast on the Pacific."""
    if not (_are_oceans(things) and others.of and others.members):
        return others.keys
    seas = queries.one_of("sea", sorted(others.keys))
    wholes = hop.knowledge.store.select(f"SELECT ?whole WHERE {{ {seas} LATERAL {{ ?sea dbo:isPartOf+ ?whole }} }}")
    return others.keys | {row["whole"] for row in wholes}


def _pair(first: Numbers, second: Numbers) -> tuple[float, float]:
    unit = first.unit if first.says else second.unit
    return in_unit(first, unit), in_unit(second, unit)


def _trust(first: Numbers, a: float, b: float) -> float:
    is_close = a != b and abs(a - b) < CLOSE_CALL * max(abs(a), abs(b))
    return CLOSE_CALL_TRUST if is_close and first.unit not in _EXACT_UNITS and max(a, b) > 100 else 1.0


def _are(members: tuple[Thing, ...]) -> str:
    return f"{names_of(members) or 'none'} {'are' if len(members) > 1 else 'is'}"


def _together(*results: Result) -> str:
    return "; ".join(dict.fromkeys(filter(None, map(statement, results))))


def _listed(things: Things) -> tuple[Thing, ...]:
    """The members, which may be none; but a name that is not known is a dead end."""
    return some(things) if things.meanings else things.members


def _set(members: tuple[Thing, ...], first: Things, second: Things, *, name: str, says: str) -> Things:
    whole, main = first.whole and second.whole, first.main and second.main
    return Things(members, whole=whole, main=main, leaders=min(first.leaders, second.leaders), name=name, says=says)


def _namesakes(things: Things) -> set[str]:
    """Each country has its own Christmas Day, and they are the same feast."""
    return {name_key(thing.name or "") for thing in things.members if thing.is_a("dbo:Holiday", "dbo:Festival")}


def _require_alike(first: Things, second: Things) -> None:
    """A sea is never among a country's neighbours, but that is a misreading, not a "no"."""
    _listed(first), _listed(second)
    classes = [
        {"country" if KINDS["country"].holds(thing) else name for thing in things.members for name in thing.classes}
        for things in (first, second)
    ]
    if all(classes) and not classes[0] & classes[1]:
        raise DeadEndError("not_understood", f"I cannot compare {first.name} with {second.name}")
