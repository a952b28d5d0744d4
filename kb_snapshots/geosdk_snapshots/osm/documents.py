"""The objects of an XML or JSON file, with what JOSM and Overpass add to them and libosmium passes over."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

import shapely

from geosdk.errors import InputError

from ..rdf_files import unpacked

LonLat = tuple[float, float]
TYPES = ("node", "way", "relation")
# A file that was stripped of its stamps has 1970.
_STAMP = re.compile(r"20\d\d-(?:0[1-9]|1[0-2])-[0-3]\d", re.ASCII)


class Vertex(NamedTuple):
    """A node of a way. Overpass's ``out geom`` gives its position, and in a relation's member no id."""

    ref: int | None
    position: LonLat | None = None


class Member(NamedTuple):
    type: str
    ref: int
    role: str
    vertices: tuple[Vertex, ...] = ()


class Mention(NamedTuple):
    """An object as one place in a file gives it. The ``position`` of a way or a relation is its centre."""

    type: str
    id: int
    version: int = 0
    is_deleted: bool = False
    tags: tuple[tuple[str, str], ...] = ()
    position: LonLat | None = None
    vertices: tuple[Vertex, ...] = ()
    members: tuple[Member, ...] = ()


@dataclass
class Header:
    """``boxes`` are those that were downloaded: JOSM states one for each download.

    ``day`` is how recent the map is, as ISO 8601: the file's own stamp, or else that of its latest edit.
    """

    generator: str = ""
    boxes: list[Any] = field(default_factory=list)
    day: str = ""

    def note_stamp(self, timestamp: object) -> None:
        if stamp := _STAMP.match(str(timestamp)):
            self.day = max(self.day, stamp[0])


def mentions_in(path: Path, header: Header) -> Iterator[Mention]:
    """``header`` is filled in along the way."""
    try:
        with unpacked(path) as stream:
            read = _from_json if stream.peek().lstrip().startswith(b"{") else _from_xml
            yield from read(path, stream, header)
    except InputError:
        raise
    except (ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise unreadable(path, f"{error} is missing" if isinstance(error, KeyError) else error) from error


def unreadable(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is cut off or is not OpenStreetMap data ({cause}); download it again, as .osm.pbf or .osm."
    )


def _from_xml(path: Path, stream: IO[bytes], header: Header) -> Iterator[Mention]:
    events = iterparse(stream, ("start", "end"))
    _, root = next(events)
    if root.tag == "osmChange":
        raise _change_file(path)
    if root.tag != "osm":
        raise unreadable(path, f"it begins with <{root.tag}>")
    header.generator, depth = root.get("generator", ""), 0
    for event, element in events:
        depth += 1 if event == "start" else -1
        if depth != 0:
            continue
        header.note_stamp(element.get("timestamp") or element.get("osm_base"))
        if element.tag in TYPES:
            yield _xml_mention(element)
        elif element.tag == "bounds" and (corners := _corners(element.attrib)):
            header.boxes.append(_box(*corners))
        elif element.tag == "remark":
            _check_remark(path, element.text or "")
        elif element.tag == "action":
            raise _change_file(path)
        root.clear()


def _xml_mention(element: Element) -> Mention:
    about = element.attrib
    is_deleted = about.get("action") == "delete" or about.get("visible") == "false"
    identity = (element.tag, int(about["id"]), int(about.get("version", 0)), is_deleted)
    if not len(element):
        return Mention(*identity, position=_position(about))
    centre, bounds = ({} if (child := element.find(name)) is None else child.attrib for name in ("center", "bounds"))
    members = (
        Member(member.attrib["type"], int(member.attrib["ref"]), member.get("role", ""), _xml_vertices(member))
        for member in element.findall("member")
    )
    return Mention(
        *identity,
        tags=tuple((tag.attrib["k"], tag.get("v", "")) for tag in element.findall("tag")),
        position=_position(about) or _position(centre) or _middle(bounds),
        vertices=_xml_vertices(element),
        members=tuple(members),
    )


def _xml_vertices(element: Element) -> tuple[Vertex, ...]:
    return tuple(
        Vertex(int(vertex.attrib["ref"]) if "ref" in vertex.attrib else None, _position(vertex.attrib))
        for vertex in element.findall("nd")
    )


def _from_json(path: Path, stream: IO[bytes], header: Header) -> Iterator[Mention]:
    document = json.load(stream)
    if "features" in document:
        raise InputError(f"{path} is GeoJSON, which is not read; export or save it as raw OpenStreetMap data.")
    _check_remark(path, document.get("remark", ""))
    header.generator = str(document.get("generator", ""))
    if corners := _corners(document.get("bounds", {})):
        header.boxes.append(_box(*corners))
    header.note_stamp(document.get("osm3s", {}).get("timestamp_osm_base"))
    for element in document["elements"]:
        header.note_stamp(element.get("timestamp"))
        if element["type"] not in TYPES:
            continue
        members = (
            Member(member["type"], int(member["ref"]), str(member.get("role", "")), _json_vertices(member))
            for member in element.get("members", ())
        )
        yield Mention(
            element["type"],
            int(element["id"]),
            int(element.get("version", 0)),
            is_deleted=element.get("visible") is False,
            tags=_json_tags(element.get("tags", {})),
            position=_position(element) or _position(element.get("center", {})) or _middle(element.get("bounds", {})),
            vertices=_json_vertices(element),
            members=tuple(members),
        )


def _json_tags(tags: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """libosmium parts keys and values by NUL, which JSON can hold and XML cannot."""
    given = ((key, str(value)) for key, value in tags.items() if value is not None)
    return tuple((key.replace("\0", ""), value.replace("\0", "")) for key, value in given)


def _json_vertices(element: Mapping[str, Any]) -> tuple[Vertex, ...]:
    positions = [_position(point or {}) for point in element.get("geometry", ())]
    refs: list[int | None] = [int(ref) for ref in element.get("nodes", ())]
    return tuple(map(Vertex, refs or [None] * len(positions), positions or [None] * len(refs)))


def _position(about: Mapping[str, Any]) -> LonLat | None:
    if "lat" not in about or "lon" not in about:
        return None
    lon, lat = float(about["lon"]), float(about["lat"])
    return (lon, lat) if abs(lon) <= 180 and abs(lat) <= 90 else None


def _corners(about: Mapping[str, Any]) -> tuple[float, float, float, float] | None:
    if "minlon" not in about:
        return None
    return float(about["minlon"]), float(about["minlat"]), float(about["maxlon"]), float(about["maxlat"])


def _box(west: float, south: float, east: float, north: float) -> Any:
    if west <= east:
        return shapely.box(west, south, east, north)
    return shapely.union(shapely.box(west, south, 180, north), shapely.box(-180, south, east, north))


def _middle(bounds: Mapping[str, Any]) -> LonLat | None:
    if not (corners := _corners(bounds)):
        return None
    west, south, east, north = corners
    return _position({"lon": (west + east) / 2, "lat": (south + north) / 2}) if west <= east else None


def _check_remark(path: Path, remark: str) -> None:
    """Overpass closes the document as usual when it runs out of time or memory, and only adds a remark."""
    if "error" in remark.lower():
        raise InputError(
            f"{path} is cut off: Overpass stopped with {' '.join(remark.split())[:200]!r}; "
            "ask again for a smaller area, or with a higher timeout."
        )


def _change_file(path: Path) -> InputError:
    return InputError(f"{path} is a change file; give an extract of the present map.")
