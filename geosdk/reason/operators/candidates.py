"""Finding the members of a kind around a position: by class in the spatial index, then by their tags."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import shapely

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coverage import WHOLE_WORLD, Coverage
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import HALF_GLOBE_KM, Position, distances_km
from geosdk.knowledge.spatial import FIRST_RADIUS_KM, RADIUS_GROWTH, Nearby
from geosdk.knowledge.terms import SOURCE, expand
from geosdk.reason.program.values import DeadEndError
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.catalogue import kind_of
from geosdk.reason.vocabulary.conditions import Condition, is_other_script
from geosdk.reason.vocabulary.tag_rules import predicate_of

# The search for one that meets a condition stops widening after this many, which take about 0.3 s to read.
MAX_TESTED = 3000
# For more keys than this, one scan of all a thing's facts is quicker than a look-up for each.
MAX_KEYS_LOOKED_UP = 4
# In any city a few signs are in another script. Above this share, it is the local one.
OTHER_SCRIPT_SHARE = 0.2
# What an import that does not list its tags has kept.
_FIRST_TAGS = {"opening_hours", "wheelchair", "brand", "fee", "religion", "denomination", "cuisine"}
_LISTED = ("cuisine", "alt_name")
# Of a library that has a toilet, these speak of the library. The toilet's own start with "toilets:".
_OF_THE_HOST = ("wheelchair", "fee")


@dataclass(frozen=True)
class Found:
    """``members`` meet the kind's conditions and ``unknown`` are not tagged either way. Both are nearest first."""

    members: list[Nearby]
    unknown: list[Nearby]
    radius_km: float


def tags_of(knowledge: KnowledgeBase, things: Iterable[Thing], keys: Iterable[str]) -> dict[str, dict[str, str]]:
    """The tags of these keys that each thing has, by its IRI."""
    tags: dict[str, dict[str, str]] = {thing.iri: {} for thing in things}
    by_predicate = {expand(predicate_of(key)): key for key in keys}
    if tags and by_predicate:
        subjects = " ".join(f"<{iri}>" for iri in tags)
        facts, wanted = "LATERAL { ?subject ?predicate ?object }", [f"<{iri}>" for iri in by_predicate]
        if len(wanted) > MAX_KEYS_LOOKED_UP:
            facts += f" FILTER(?predicate IN ({', '.join(wanted)}))"
        else:
            facts = f"VALUES ?predicate {{ {' '.join(wanted)} }} {facts}"
        for row in knowledge.store.select(f"SELECT * {{ VALUES ?subject {{ {subjects} }} {facts} }}"):
            held, key = tags[row["subject"]], by_predicate[row["predicate"]]
            held[key] = f"{held[key]};{row['object']}" if key in held and key in _LISTED else row["object"]
    return tags


def keys_tested(kind: Kind) -> list[str]:
    keys = [key for condition in kind.conditions for key in condition.keys]
    return keys + [f"toilets:{key}" for key in _OF_THE_HOST if key in keys and kind.iri == KINDS["toilets"].iri]


def is_host(kind: Kind, thing: Thing) -> bool:
    """Whether a thing only has one of the kind, as a bank has a cash machine."""
    is_hosted = kind.iri in (KINDS[name].iri for name in ("toilets", "atm", "drinking_water"))
    return is_hosted and (own := kind_of(thing)) is not None and own.iri != kind.iri


def verdicts(knowledge: KnowledgeBase, kind: Kind, things: Sequence[Thing]) -> list[bool | None]:
    """Whether each thing meets all the kind's conditions; None if it fails none, and one is unknown."""
    if not kind.conditions:
        return [True] * len(things)
    tagged, found = tags_of(knowledge, things, keys_tested(kind)), list[bool | None]()
    for thing in things:
        tags = tagged[thing.iri]
        if kind.iri == KINDS["toilets"].iri and is_host(kind, thing):
            tags = {key: value for key, value in tags.items() if key not in _OF_THE_HOST}
        tags |= {key: tags[f"toilets:{key}"] for key in _OF_THE_HOST if f"toilets:{key}" in tags}
        each = [condition.test(thing, tags) for condition in kind.conditions]
        found.append(False if False in each else None if None in each else True)
    return found


def within(knowledge: KnowledgeBase, kind: Kind, position: Position, radius_km: float) -> Found:
    near = knowledge.spatial.within(position, radius_km, *kind.searched)
    return _sorted_out(knowledge, kind, near, radius_km, {})


def nearest(
    knowledge: KnowledgeBase,
    kind: Kind,
    position: Position,
    *,
    count: int = 1,
    limit_km: float = HALF_GLOBE_KM,
    accept: Callable[[Nearby], bool] = lambda near: True,
) -> Found:
    """The ``count`` nearest members, or as many as there are, and the unknown ones that are nearer than the last."""
    radius_km, known = FIRST_RADIUS_KM, dict[str, bool | None]()
    while True:
        radius_km = min(radius_km, limit_km)
        near = list(filter(accept, knowledge.spatial.within(position, radius_km, *kind.searched)))
        if is_crowded := bool(kind.conditions) and len(near) > MAX_TESTED:
            near, radius_km = near[:MAX_TESTED], near[MAX_TESTED].distance_km
        found = _sorted_out(knowledge, kind, near, radius_km, known)
        if len(found.members) >= count:
            last_km = found.members[count - 1].distance_km
            return Found(found.members[:count], [near for near in found.unknown if near.distance_km < last_km], last_km)
        if radius_km >= limit_km or is_crowded:
            return found
        radius_km *= RADIUS_GROWTH


def _sorted_out(
    knowledge: KnowledgeBase, kind: Kind, near: list[Nearby], radius_km: float, known: dict[str, bool | None]
) -> Found:
    """``known`` has the verdicts so far, and gains the new ones."""
    new = [one.thing for one in near if one.thing.iri not in known]
    known.update(zip((thing.iri for thing in new), verdicts(knowledge, kind, new), strict=True))
    members = [one for one in near if known[one.thing.iri]]
    return Found(members, [one for one in near if known[one.thing.iri] is None], radius_km)


def may_be_misread(knowledge: KnowledgeBase, kind: Kind, position: Position, radius_km: float) -> bool:
    """Whether a chain that is not found may be there all the same, under a name in another script."""
    near = knowledge.spatial.within(position, radius_km, *kind.searched) if "@" in kind.name else []
    return sum(is_other_script(one.thing.name or "") for one in near) > OTHER_SCRIPT_SHARE * len(near)


def claims_at(knowledge: KnowledgeBase, kind: Kind, position: Position) -> list[Coverage]:
    """The claims on a kind at a position. Raises ``DeadEndError`` if the extract there was imported without it."""
    claims = knowledge.sources.covering(kind.full_iri, position)
    is_new = not claims and not kind.sight and all(kind.iri != other.iri for other in KINDS.values())
    require_tags(knowledge, position, kind.conditions, lacks_class=is_new)
    return claims


def require_tags(
    knowledge: KnowledgeBase, position: Position, conditions: Sequence[Condition], *, lacks_class: bool = False
) -> None:
    """Raise ``DeadEndError`` if the extracts at a position were imported without the tags that are needed."""
    needed = {condition.keys[0] for condition in conditions if condition.keys} - _FIRST_TAGS
    if needed or lacks_class:
        require_keys(knowledge, position, needed)


def require_keys(knowledge: KnowledgeBase, position: Position, needed: set[str]) -> None:
    stale = None
    for source in knowledge.sources.all():
        if source.iri.startswith(f"{SOURCE}osm:") and shapely.intersects_xy(source.area, position.lon, position.lat):
            kept = {row["key"] for row in knowledge.store.select(f"SELECT ?key {{ <{source.iri}> gs:keepsTag ?key }}")}
            if kept and needed <= kept:
                return
            stale = source.iri.removeprefix(f"{SOURCE}osm:")
    if stale:
        message = (
            f'the extract "{stale}" was imported without the tags for that; import it again with `geosdk kb add-osm`'
        )
        raise DeadEndError("not_covered", message)


def extent_km(claim: Coverage, position: Position) -> float:
    """How far a claim's area reaches from a position. Beyond that lie other extracts, with unmapped land between."""
    if claim.source.area.covers(WHOLE_WORLD):
        return HALF_GLOBE_KM
    corners = claim.source.outer_corners
    return float(distances_km(position, corners[:, 1], corners[:, 0]).max())
