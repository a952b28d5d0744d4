"""Any file of OpenStreetMap data, made into a whole and sorted PBF file or refused."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import osmium
import shapely

from geosdk.errors import InputError

from .documents import TYPES, Header, LonLat, Member, Mention, Vertex, mentions_in, unreadable
from .node_file import write_located
from .sorting import write_sorted

# Above this, the nodes' positions are kept on disk: they take about twice the size of a PBF file.
LARGEST_IN_MEMORY_BYTES = 100_000_000
# Every common writer fills a PBF block with this many objects before it begins the next.
BLOCK_OBJECTS = 8000
# The real extracts that were measured have a relation for every 8 to 60 ways.
MAX_WAYS_WITHOUT_RELATION = 1000
# A node with no tags serves only a way. An editor leaves some behind; a PBF file has no end to show that it is whole.
MAX_STRAY_NODES = {"pbf": 3, "document": 1000}
FAULTS = (RuntimeError, ValueError, osmium.InvalidLocationError)
_BITS = {"node": osmium.osm.NODE, "way": osmium.osm.WAY, "relation": osmium.osm.RELATION}
_TYPE_NAMES = {name[0]: name for name in TYPES}


@dataclass(frozen=True)
class Extract:
    """``path`` is the user's file, and ``pbf`` the one to read. ``is_located`` if its ways hold their positions."""

    path: Path
    pbf: Path
    header: Header
    is_located: bool = False
    centres: dict[tuple[str, int], LonLat] = field(default_factory=dict)


def open_extract(path: Path, work: Path) -> Extract:
    """What has to be rewritten goes into the folder ``work``."""
    header, is_located, centres = Header(), False, {}
    pbf = work.absolute() / "sorted.osm.pbf"
    with path.open("rb") as file:
        is_pbf = file.read(2) == b"\0\0"  # the length of the first block's header
    try:
        if is_pbf:
            with osmium.io.Reader(pbf_file(path), osmium.osm.NOTHING) as reader:
                stated = reader.header()
            header.generator = stated.get("generator")
            if (box := stated.box()).valid():
                low, high = box.bottom_left, box.top_right
                header.boxes.append(shapely.box(low.lon, low.lat, high.lon, high.lat))
            _check_last_block(path, is_published=bool(stated.get("osmosis_replication_timestamp")))
            header.note_stamp(stated.get("osmosis_replication_timestamp") or _latest_edit(path))
            if _is_sorted(path, stated):
                pbf = path
                is_located = "LocationsOnWays" in (stated.get(f"pbf_optional_feature_{n}") for n in range(4))
            else:
                write_sorted(map(_mention, _objects(path, *TYPES)), pbf)
        else:
            centres = write_sorted(mentions_in(path, header), pbf)
            _check_ways_follow(path, pbf, MAX_STRAY_NODES["document"])
    except InputError:
        raise
    except (*FAULTS, OverflowError) as error:
        raise unreadable(path, error) from error
    if not is_located and pbf.stat().st_size > LARGEST_IN_MEMORY_BYTES:
        write_located(pbf, work / "located.osm.pbf")
        pbf, is_located = work / "located.osm.pbf", True
    return Extract(path, pbf, header, is_located, centres)


def pbf_file(path: Path) -> osmium.io.File:
    # An absolute path, because osmium hands a name that looks like a URL to curl.
    return osmium.io.File(str(path.absolute()), "pbf")


def _objects(path: Path, *types: str) -> Iterator[Any]:
    bits = osmium.osm.NOTHING
    for name in types:
        bits |= _BITS[name]
    return iter(osmium.FileProcessor(pbf_file(path), bits))


def _latest_edit(path: Path) -> object:
    """Of the objects with opening hours, which are few, and are what the date is shown for."""
    with_hours = osmium.FileProcessor(pbf_file(path)).with_filter(osmium.filter.KeyFilter("opening_hours"))
    return max((item.timestamp for item in with_hours if isinstance(item, osmium.osm.OSMObject)), default=None)


def _check_last_block(path: Path, *, is_published: bool) -> None:
    """A file that is cut between two blocks reads without a fault. But the relations come last, after the ways."""
    if sum(1 for _ in _objects(path, "relation")):
        return
    _check_ways_follow(path, path, MAX_STRAY_NODES["pbf"])
    counts: Counter[str] = Counter()
    keys = set()
    for item in _objects(path, "node", "way"):
        counts[item.type_str()] += 1
        if item.is_way():
            keys |= {key for key in ("highway", "building") if key in item.tags}
    ends_in_full_block = counts["w"] % BLOCK_OBJECTS == 0 or counts.total() % BLOCK_OBJECTS == 0
    # A selection by tag may well have no relation; a map of both roads and buildings has.
    is_whole_map = is_published and len(keys) == 2 and counts["w"] > MAX_WAYS_WITHOUT_RELATION
    if counts["w"] and (ends_in_full_block or is_whole_map):
        raise InputError(
            f"{path} is cut off: it ends after {counts['w']:,} ways, with no relations; "
            "download or copy it again, whole."
        )


def _check_ways_follow(path: Path, pbf: Path, max_stray_nodes: int) -> None:
    if next(_objects(pbf, "way"), None) is not None:
        return
    is_bare = [not node.tags for node in islice(_objects(pbf, "node"), BLOCK_OBJECTS)]
    if sum(is_bare) > max_stray_nodes:
        raise InputError(
            f"{path} is cut off: it has the nodes of ways, and no ways; download or copy it again, with its ways."
        )


def _is_sorted(path: Path, header: osmium.io.Header) -> bool:
    if header.has_multiple_object_versions:
        return False
    if header.get("sorting") == "Type_then_ID":
        # Negative ids come first.
        return all(item.id >= 0 for name in TYPES for item in islice(_objects(path, name), 1))
    last = (0, -1)
    ranks = {name[0]: rank for rank, name in enumerate(TYPES)}
    for item in _objects(path, *TYPES):
        place = (ranks[item.type_str()], item.id)
        if place <= last or place[1] < 0 or not item.visible:
            return False
        last = place
    return True


def _mention(item: Any) -> Mention:
    tags = tuple((tag.k, tag.v) for tag in item.tags)
    mention = Mention(_TYPE_NAMES[item.type_str()], item.id, item.version, not item.visible, tags)
    if item.is_node():
        return mention._replace(position=_position(item))
    if item.is_way():
        return mention._replace(vertices=tuple(Vertex(node.ref, _position(node)) for node in item.nodes))
    members = (Member(_TYPE_NAMES[member.type], member.ref, member.role) for member in item.members)
    return mention._replace(members=tuple(members))


def _position(node: Any) -> LonLat | None:
    return (node.lon, node.lat) if node.location.valid() else None
