"""``nearby``: the places of a kind around a position, from the catalogue and the spatial index. No model is loaded."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from numbers import Integral, Real
from typing import Any

import shapely
from rapidfuzz import fuzz, process

from geosdk.errors import BundleError, InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coverage import WHOLE_WORLD, Coverage
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import HALF_GLOBE_KM, Position
from geosdk.knowledge.zones import zone_at
from geosdk.reason.answer.entities import entities_of
from geosdk.reason.context import to_moment
from geosdk.reason.linking.kind_words import Role, kind_phrases, lexicon, phrase_key
from geosdk.reason.linking.kinds import find_kinds
from geosdk.reason.operators import candidates, hours
from geosdk.reason.operators.timetable import NOW
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Period
from geosdk.reason.vocabulary import Kind
from geosdk.reason.vocabulary.catalogue import CATALOGUE, kind_named
from geosdk.results import Entity

LONGEST_KIND = 200
NEAR_MISSES = 3
# RapidFuzz's ratio. "farmacy" has 80 with "pharmacy".
MIN_LIKENESS = 60
_ROLES = (Role.KIND, Role.WORLD_CLASS, Role.DOUBTFUL_KIND, Role.BRAND, Role.NEED)
_LEAD = "nearest "
# Their members are better told by their own kinds.
_BROAD = ("shop", "landmark")


def nearby(
    knowledge: KnowledgeBase, what: Any, position: Position, *, within_km: Any, limit: Any, open_at: Any
) -> list[Entity]:
    """The arguments are those of ``GeoReasoner.nearby``, as the caller gave them."""
    kind, count, radius_km = to_kind(what), check_limit(limit), _checked_radius(within_km)
    moment, period = _when_open(knowledge, open_at, position)
    setting = Setting(knowledge, moment, position)
    claim = _claim(knowledge, kind, position)
    searched = kind if open_at is None else hours.open_at(Hop(setting), kind, period)
    limit_km = radius_km or candidates.extent_km(claim, position)
    found = candidates.nearest(knowledge, searched, position, count=count, limit_km=limit_km).members
    if not found and not (claim.whole and claim.class_iri == kind.full_iri):
        raise InputError(
            f"No extract holds all the {kind.plural} at {_shown(position)}; import a whole map of the area."
        )
    entities = entities_of(setting, [near.thing for near in found], {near.thing.iri: near for near in found}, period)
    return [_as_one_of(kind, entity, near.thing) for entity, near in zip(entities, found, strict=True)]


def _as_one_of(kind: Kind, entity: Entity, thing: Thing) -> Entity:
    """A café that is also a bar is a bar in a list of bars, and a cash machine does not close with its bank."""
    base = CATALOGUE.get(kind.name.partition("+")[0])
    if base is None or base.unites or base.name in _BROAD:
        return entity
    if not candidates.is_host(kind, thing):
        return entity.model_copy(update={"kind": base.label})
    return entity.model_copy(update={"is_open": entity.is_open or None}) if base.name == "atm" else entity


def to_kind(what: Any) -> Kind:
    """A kind, a brand or a need, with any conditions beside it. Every word must count."""
    if not isinstance(what, str) or not what.strip() or len(what) > LONGEST_KIND:
        raise InputError(f'The kind of place must be a few words, such as "pharmacy"; it is {what!r:.80}.')
    text = " ".join(what.replace("_", " ").split())
    senses = lexicon().get(phrase_key(text), {})
    if Role.DISH not in senses and (role := next((role for role in _ROLES if role in senses), None)):
        return kind_named(senses[role])
    if what in CATALOGUE:
        return CATALOGUE[what]
    for mention in find_kinds(_LEAD + text):
        if isinstance(mention.value, Kind) and phrase_key((_LEAD + text)[mention.start : mention.end]) == phrase_key(
            text
        ):
            return mention.value
    raise InputError(f"{what!r} is no kind of place that is known; {_advice(text)}.")


def check_limit(limit: Any) -> int:
    if isinstance(limit, bool) or not isinstance(limit, Integral) or int(limit) < 1:
        raise InputError(f"limit={limit!r} is no count; give a whole number from 1.")
    return int(limit)


def _checked_radius(within_km: Any) -> float | None:
    if within_km is None:
        return None
    if isinstance(within_km, bool) or not isinstance(within_km, Real) or not 0 < float(within_km) < math.inf:
        raise InputError(f"within_km={within_km!r} is no distance; give a number of kilometres above 0.")
    return min(float(within_km), HALF_GLOBE_KM)


def _when_open(knowledge: KnowledgeBase, open_at: Any, position: Position) -> tuple[datetime, Period]:
    """A bare date is any time of that day."""
    if open_at is None or open_at is True or (isinstance(open_at, str) and open_at.strip().lower() == "now"):
        return datetime.now(UTC), NOW
    try:
        moment = to_moment(open_at, zone_at(knowledge, position))
    except InputError:
        raise InputError(f'open_at={open_at!r} is no time; give "now", a datetime or 2027-07-14T21:00.') from None
    if isinstance(open_at, str):
        with suppress(ValueError):
            open_at = date.fromisoformat(open_at)
    is_day = isinstance(open_at, date) and not isinstance(open_at, datetime)
    return moment, Period((), days_ahead=0) if is_day else NOW


def _claim(knowledge: KnowledgeBase, kind: Kind, position: Position) -> Coverage:
    """The claim on all of the kind at a position, or else any claim of the extract there."""
    try:
        claims = candidates.claims_at(knowledge, kind, position)
    except DeadEndError as dead_end:
        raise BundleError(f"The {kind.plural} cannot be listed: {dead_end}.") from None
    if whole := next((claim for claim in claims if claim.whole), None):
        return whole
    for claim in {claim.source.iri: claim for claim in knowledge.sources.claims}.values():
        area = claim.source.area
        if shapely.intersects_xy(area, position.lon, position.lat) and not area.covers(WHOLE_WORLD):
            return claim
    raise InputError(
        f"{_shown(position)} is outside every OpenStreetMap extract of the bundle, so the {kind.plural} there are not "
        "known; add one with `geosdk kb pull REGION` or `geosdk kb add-osm FILE`."
    )


def _shown(position: Position) -> str:
    return f"{position.lat:.4f}, {position.lon:.4f}"


def _advice(text: str) -> str:
    if "open" in text.lower().split():
        return "for those that are open, pass open_at (--open-at)"
    alike = process.extract(text.lower(), list(_phrases()), scorer=fuzz.ratio, score_cutoff=MIN_LIKENESS, limit=None)
    best = {_phrases()[phrase]: phrase for phrase, _, _ in reversed(alike)}
    misses = [phrase for phrase, _, _ in alike if best[_phrases()[phrase]] == phrase][:NEAR_MISSES]
    return f"the closest are {', '.join(map(repr, misses))}" if misses else "try a word such as 'pharmacy' or 'café'"


@cache
def _phrases() -> dict[str, str]:
    """The name of the kind of each phrase of the catalogue."""
    return {phrase.lower(): name for role, name, phrase in kind_phrases() if role != Role.ORDINARY}
