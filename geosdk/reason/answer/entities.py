"""Things as an app gets them: where they are, what they are, and how and when to reach them."""

from collections.abc import Mapping, Sequence
from typing import Any

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position, bearing, distance_km
from geosdk.knowledge.spatial import Nearby
from geosdk.reason.operators import candidates
from geosdk.reason.operators.timetable import NOW, timetable_of
from geosdk.reason.operators.venues import ADDRESS_KEYS, address_of, is_venue
from geosdk.reason.program.step import Setting
from geosdk.reason.program.values import Period
from geosdk.reason.vocabulary.catalogue import kind_of
from geosdk.reason.vocabulary.tag_rules import Tags
from geosdk.results import Entity

_KEYS = (*ADDRESS_KEYS, "phone", "website", "opening_hours")


def entities_of(
    setting: Setting, things: Sequence[Thing], reached: Mapping[str, Nearby] | None = None, period: Period = NOW
) -> list[Entity]:
    """``reached`` has those that were measured to; the rest are seen from "here". ``is_open`` is of ``period``."""
    tagged = candidates.tags_of(setting.knowledge, filter(is_venue, things), _KEYS)
    return [
        Entity(
            iri=thing.iri,
            name=thing.name,
            kind=kind.label if (kind := kind_of(thing)) else None,
            **_placed(thing, (reached or {}).get(thing.iri), setting.position),
            **_details(setting, thing, tagged.get(thing.iri, {}), period),
        )
        for thing in things
    ]


def _placed(thing: Thing, near: Nearby | None, here: Position | None) -> dict[str, Any]:
    """A thing that was measured to is placed at its nearest point, as seen from where it was measured."""
    origin, point = (near.origin, near.point) if near else (here, thing.position)
    if point is None:
        return {}
    fields = {"lat": round(point.lat, 6), "lon": round(point.lon, 6)}
    if origin is None or (thing.has_shape and near is None):
        return fields
    return fields | {"distance_km": round(distance_km(origin, point), 3), "bearing": round(bearing(origin, point), 1)}


def _details(setting: Setting, thing: Thing, tags: Tags, period: Period) -> dict[str, Any]:
    """Of several numbers or sites the first is given, so that it can be dialled or opened."""
    if not tags:
        return {}
    timetable = timetable_of(setting, thing, tags.get("opening_hours"))
    return {
        "address": address_of(thing, tags, setting.knowledge.country_codes),
        "phone": tags.get("phone", "").partition(";")[0].strip() or None,
        "website": tags.get("website", "").partition(";")[0].strip() or None,
        "opening_hours": tags.get("opening_hours"),
        "is_open": timetable.is_open(period) if timetable else None,
    }
