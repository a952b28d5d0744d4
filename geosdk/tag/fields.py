"""The fields that photo libraries read: which to write, and which of a sidecar's are geosdk's own."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from PIL import IptcImagePlugin

from geosdk.photos.decode import open_image
from geosdk.photos.exif import read_exif
from geosdk.photos.metadata import ESTIMATE_WORDS, estimate_mark, is_estimated
from geosdk.photos.xmp import GEOSDK_NAMESPACE, fix_in, parse_xmp, properties_of, read_xmp
from geosdk.results import Location
from geosdk.tag.packet import Packet, plain

_EXIF, _PHOTOSHOP = "{http://ns.adobe.com/exif/1.0/}", "{http://ns.adobe.com/photoshop/1.0/}"
_IPTC = "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/}"
COUNTRY, CODE, STATE = f"{_PHOTOSHOP}Country", f"{_IPTC}CountryCode", f"{_PHOTOSHOP}State"
CITY, LANDMARK = f"{_PHOTOSHOP}City", f"{_IPTC}Location"
LAT, LON = f"{_EXIF}GPSLatitude", f"{_EXIF}GPSLongitude"
METHOD, ERROR = f"{_EXIF}GPSProcessingMethod", f"{_EXIF}GPSHPositioningError"
# The mark is kept twice, as a program may drop either field.
ESTIMATE = f"{{{GEOSDK_NAMESPACE}}}Estimate"
# The other fields that geosdk wrote, with their values as JSON. One that has been changed since is the user's.
WROTE = f"{{{GEOSDK_NAMESPACE}}}Wrote"
_RECORDED = (COUNTRY, CODE, STATE, CITY, LANDMARK, ERROR)
# A position beside a stray hemisphere would be misread.
_POSITION = (LAT, LON, f"{LAT}Ref", f"{LON}Ref")
_IPTC_RECORDS = {(2, 101): COUNTRY, (2, 100): CODE, (2, 95): STATE, (2, 90): CITY, (2, 92): LANDMARK}

Fields = dict[str, str]


def short_name(name: str) -> str:
    return name.rpartition("}")[2]


def without_own(packet: Packet) -> Packet:
    held, own = packet.properties, {ESTIMATE, WROTE}
    with suppress(ValueError, AttributeError, RecursionError):
        wrote = json.loads(held.get(WROTE, "{}"))
        own |= {name for name in _RECORDED if name in held and wrote.get(short_name(name)) == held[name]}
    fix = fix_in({name: held.get(name, "") for name in _POSITION})
    if fix and is_estimated(fix, f"{held.get(METHOD)} {held.get(ESTIMATE)}"):
        own |= {LAT, LON}
    if held.get(METHOD, "").startswith(ESTIMATE_WORDS):
        own.add(METHOD)
    return packet.without(own)


def contradiction(location: Location, stated: Iterable[Fields], codes: Mapping[str, str]) -> str | None:
    """A country that someone else has stated, if it is another. ``codes`` are by each country's name, case folded."""
    for fields in stated:
        code, name = fields.get(CODE, "").upper(), fields.get(COUNTRY, "")
        named = codes.get(name.casefold()) or (code if code in codes.values() else None)
        if named and named != location.place.country_code:
            return name or code
    return None


def fields_for(location: Location, stated: Iterable[Fields], max_radius_km: float) -> Fields:
    """What is to be written of a located photo, given the fields that others have stated in it or beside it."""
    place, taken = location.place, {name: value for fields in stated for name, value in fields.items() if value}
    names = {COUNTRY: place.country, CODE: place.country_code, STATE: place.state, CITY: place.city}
    # A landmark under another town's name would make an address that is nowhere.
    if taken.get(CITY, place.city or "").casefold() == (place.city or "").casefold():
        names[LANDMARK] = place.landmark
    fields = {name: value for name, value in names.items() if value and name not in taken}
    lat, lon, radius_km = location.lat, location.lon, location.radius_km
    if lat is None or lon is None or radius_km is None or radius_km > max_radius_km:
        return fields
    if location.is_estimate and not any(name in taken for name in _POSITION):
        fields |= {LAT: _angle(lat, "NS"), LON: _angle(lon, "EW"), ERROR: f"{round(radius_km * 1000)}/1"}
        fields |= dict.fromkeys((METHOD, ESTIMATE), estimate_mark(lat, lon))
    return fields


def with_own(packet: Packet, fields: Fields) -> Packet:
    """``packet`` holds none of geosdk's. A field that it has is left, even if it is empty."""
    barred = set(packet.properties)
    if not barred.isdisjoint(_POSITION):
        barred |= {LAT, LON, ERROR, METHOD, ESTIMATE}
    added = {name: plain(value) for name, value in fields.items() if name not in barred}
    if recorded := {short_name(name): value for name, value in added.items() if name in _RECORDED}:
        added[WROTE] = json.dumps(recorded, ensure_ascii=False)
    return packet.adding(added)


def embedded_fields(photo: Path) -> Fields:
    """The place names in a photo's own XMP and IPTC, and any latitude. A library would show a sidecar's instead."""
    found: Fields = {}
    with suppress(Exception), photo.open("rb") as file:  # damaged metadata fails in any way
        image = open_image(file)
        fix = read_exif(image).fix
        if image.format == "PNG":  # its text may follow its pixels
            image.load()
        if (packet := image.info.get("xmp")) and (root := parse_xmp(packet)) is not None:
            found = {name: value for name, value in properties_of(root).items() if name in _IPTC_RECORDS.values()}
            fix = fix or read_xmp(packet).fix
        found[LAT] = str(fix.lat) if fix else ""
        for record, value in (IptcImagePlugin.getiptcinfo(image) or {}).items():  # type: ignore[arg-type]
            if record in _IPTC_RECORDS and isinstance(value, bytes) and not found.get(_IPTC_RECORDS[record]):
                found[_IPTC_RECORDS[record]] = value.decode(errors="replace").strip("\0 ")
    return found


def _angle(degrees: float, hemispheres: str) -> str:
    """XMP's form: whole degrees, minutes and the hemisphere."""
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{whole:.0f},{minutes:.6f}{hemispheres[degrees < 0]}"
