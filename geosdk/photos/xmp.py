"""The position and the time in an XMP packet, from inside a photo or from its sidecar."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from xml.etree import ElementTree

from geosdk.photos.metadata import VOID_MEASUREMENT, Fix, Metadata, to_degrees, unless_estimated, valid_fix

GEOSDK_NAMESPACE = "urn:geosdk:xmp:1.0/"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_DJI = "{http://www.dji.com/drone-dji/1.0/}"
# IPTC's LocationShown, beside this one, is where the subject stands and not the camera.
_LOCATION_CREATED = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}LocationCreated"
_POSITIONS = (
    (f"{_EXIF}GPSLatitude", f"{_EXIF}GPSLongitude"),
    (f"{_DJI}GpsLatitude", f"{_DJI}GpsLongitude"),
    (f"{_DJI}GpsLatitude", f"{_DJI}GpsLongtitude"),  # as some of its drones spell it
    (f"{_DJI}Latitude", f"{_DJI}Longitude"),
)
_MARKS = (f"{_EXIF}GPSProcessingMethod", f"{{{GEOSDK_NAMESPACE}}}Estimate")
_TIMES = (
    f"{_EXIF}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
_NUMBER = r"\d+(?:\.\d*)?(?:/\d+)?"


def read_xmp(packet: bytes | str) -> Metadata:
    """What is missing, damaged or not to be trusted is ``None``, and so is a position that geosdk estimated."""
    if (root := parse_xmp(packet)) is None:
        return Metadata()
    own = properties_of(root)
    created = _properties(node for location in root.iter(_LOCATION_CREATED) for node in location.iter())
    marks = " ".join(own.get(name, "") for name in _MARKS)
    times = (_time(own.get(name, "")) for name in _TIMES)
    fix = unless_estimated(fix_in(own), marks) or unless_estimated(fix_in(created), marks)
    return Metadata(fix, next(filter(None, times), None), marks=marks.strip())


def parse_xmp(packet: bytes | str) -> ElementTree.Element | None:
    """``None`` if it is not XML."""
    # A packet inside a photo is padded, at times with zero bytes or with what an earlier one left.
    if isinstance(packet, bytes) and (end := packet.find(b"<?xpacket end")) > 0:
        packet = packet[:end]
    elif isinstance(packet, bytes) and packet.lstrip().startswith(b"<") and packet[1:2] != b"\0":
        packet = packet.strip(b"\0 \r\n\t")
    try:
        return ElementTree.fromstring(packet)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None


def properties_of(root: ElementTree.Element) -> dict[str, str]:
    """The packet's own properties, by ``{namespace}name``. A list or a structure has no text."""
    return _properties(description for graph in root.iter(f"{_RDF}RDF") for description in graph)


def _properties(nodes: Iterable[ElementTree.Element]) -> dict[str, str]:
    """A property may be written as an attribute or as an element."""
    found: dict[str, str] = {}
    for node in nodes:
        found = node.attrib | {child.tag: child.text or "" for child in node} | found
    return {name: value.strip() for name, value in found.items()}


def fix_in(properties: Mapping[str, str]) -> Fix | None:
    if properties.get(f"{_EXIF}GPSStatus", "").upper() == VOID_MEASUREMENT:
        return None
    error_m = properties.get(f"{_EXIF}GPSHPositioningError", "")
    for names in _POSITIONS:
        lat, lon = (
            _degrees(properties.get(name, ""), properties.get(f"{name}Ref", ""), hemispheres)
            for name, hemispheres in zip(names, ("NS", "EW"), strict=True)
        )
        if fix := valid_fix(lat, lon, _number(error_m) if re.fullmatch(_NUMBER, error_m) else None):
            return fix
    return None


def _degrees(text: str, reference: str, hemispheres: str) -> float:
    """The standard's forms are 33,51.408S and 33,51,24.5S. Programs also write signed degrees, and EXIF's fractions."""
    match = re.fullmatch(rf"([+-]?)({_NUMBER}(?:[, ]+{_NUMBER}){{0,2}}) ?([{hemispheres}]?)", text.upper())
    if not match:
        return math.nan
    parts = [_number(part) for part in re.split("[, ]+", match[2])]
    if max(parts[1:], default=0) > 60:
        return math.nan
    return to_degrees(parts, match[1] == "-" or (match[3] or reference.upper()[:1]) == hemispheres[1])


def _number(text: str) -> float:
    numerator, _, denominator = text.partition("/")
    if not float(denominator or 1):
        return math.nan if float(numerator) else 0.0
    return float(numerator) / float(denominator or 1)


def _time(text: str) -> datetime | None:
    """A day alone would pass for midnight, so it is left out."""
    if match := re.fullmatch(r"(\d{4})[:-](\d\d)[:-](\d\d)[T ](\d\d:.+)", text):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{match[1]}-{match[2]}-{match[3]}T{match[4]}")
    return None
