"""What there is to see around a position, in a town or in a region."""

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.reverse import town_radius_km
from geosdk.knowledge.spatial import Nearby
from geosdk.reason.answer.wording import amount, called, listed, names_of
from geosdk.reason.operators import nearness
from geosdk.reason.operators.contents import all_in
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import DeadEndError, Things
from geosdk.reason.vocabulary import KINDS

MAX_SIGHTS = 6
ENOUGH_SIGHTS = 3
# On foot, across a town, and a day trip. The first that holds enough sights is used.
RADII_KM = (1.0, 5.0, 30.0)
# What a class adds to a thing's prominence. Of OpenStreetMap's buildings, only those with a Wikidata item are held.
WORTH = {
    "gs:Landmark": 2.0, "gs:Attraction": 1.0, "dbo:Castle": 1.0, "gs:Palace": 1.0, "dbo:Museum": 0.8, "dbo:Fort": 0.8,
    "dbo:Zoo": 0.8, "gs:ThemePark": 0.8, "gs:TourismAquarium": 0.8, "dbo:Waterfall": 0.8, "gs:Ruins": 0.6,
    "dbo:Monastery": 0.6, "dbo:Cave": 0.5, "gs:Viewpoint": 0.5, "dbo:Lighthouse": 0.4, "gs:Gallery": 0.3,
    "dbo:ReligiousBuilding": 0.3, "dbo:Garden": 0.2, "dbo:Beach": 0.2,
}  # fmt: skip
NOTED_BUILDING_WORTH = 0.5
# What lying at the edge of the circle takes away.
DISTANCE_COST = 0.5


def sights(hop: Hop, place: Things) -> Things:
    origin = one(place)
    is_town = KINDS["city"].holds(origin)
    if not is_town and origin.is_a(*KINDS["country"].iris, "dbo:AdministrativeRegion", "dbo:Continent", "dbo:Island"):
        return _of_region(hop, place)
    position = hop.position(origin, scale_km=RADII_KM[0])
    for radius_km in (town_radius_km(origin), RADII_KM[-1]) if is_town else RADII_KM:
        near = hop.knowledge.spatial.within(position, radius_km, *WORTH)
        named = {sight.thing.name: sight for sight in reversed(near) if _is_sight(sight.thing, origin)}
        if len(named) >= (1 if is_town else ENOUGH_SIGHTS):
            break
    if not named:
        raise DeadEndError("not_covered", f"I know of no sights within {amount(radius_km, 'km')} of {place.name}")
    best = sorted(named.values(), key=lambda sight: -_score(sight, radius_km))[:MAX_SIGHTS]
    nearness.measure(hop, [sight.thing for sight in best], origin)
    is_inside = is_town and radius_km == town_radius_km(origin)
    name = f"the sights {'of' if is_inside else 'around'} {nearness.origin_name(place)}"
    each = (called(sight.thing) + ("" if is_inside else f" ({nearness.course(sight)})") for sight in best)
    return Things(
        tuple(sight.thing for sight in best),
        whole=False,
        main=False,
        leaders=0,
        reached={sight.thing.iri: sight for sight in best},
        name=name,
        says=f"{name} include {listed(each)}",
    )


def _of_region(hop: Hop, region: Things) -> Things:
    landmarks = all_in(hop, KINDS["landmark"], region).members
    best = tuple(sorted(landmarks, key=lambda thing: -thing.prominence)[:MAX_SIGHTS])
    if not best:
        raise DeadEndError("not_covered", f"I know of no sights in {region.name}")
    name = f"the best-known sights of {region.name}"
    return Things(best, whole=False, main=False, leaders=0, name=name, says=f"{name} include {names_of(best)}")


def _is_sight(thing: Thing, origin: Thing) -> bool:
    return bool(thing.name) and thing != origin and not (thing.is_a("dbo:City") and thing.name == origin.name)


def _score(sight: Nearby, radius_km: float) -> float:
    thing = sight.thing
    worth = sum(worth for name, worth in WORTH.items() if thing.is_a(name))
    worth += NOTED_BUILDING_WORTH * thing.is_a("dbo:Building")
    return thing.prominence + worth - DISTANCE_COST * sight.distance_km / radius_km
