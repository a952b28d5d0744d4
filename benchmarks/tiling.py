"""A large PBF file made of copies of a small one, laid side by side on the Spanish plateau."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import osmium
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Malta's south-western corner, and the room that its islands need, in degrees of latitude and longitude.
CORNER, TILE = (35.78, 14.16), (0.32, 0.44)
FIRST_CORNER, COLUMNS = (38.4, -6.4), 11
ID_STEP = 1 << 34
# Each copy is another place, so it must not be the same article, region or country.
_RENAMED = {b"wikidata": b"note:wikidata", b"wikipedia": b"note:wikipedia", b"ISO3166-2": b"note:ISO3166-2"}
# The fields of the format that are changed, by number. A `*` marks a list. All others pass through.
_MESSAGES = {
    "BlobHeader": {1: "string type", 3: "int32 size"},
    "Blob": {1: "bytes raw", 2: "int32 raw_size", 3: "bytes packed"},
    "Strings": {1: "bytes* texts"},
    "Dense": {1: "sint64* ids"},
    "Way": {1: "int64 id", 8: "sint64* refs"},
    "Relation": {1: "int64 id", 2: "uint32* keys", 3: "uint32* values", 9: "sint64* refs"},
    "Group": {2: "Dense nodes", 3: "Way* ways", 4: "Relation* relations"},
    "Block": {1: "Strings strings", 2: "Group* groups", 19: "int64 lat_offset", 20: "int64 lon_offset"},
}


def shift_of(tile: int) -> tuple[float, float]:
    """In degrees north and east."""
    steps = divmod(tile, COLUMNS)
    lat, lon = (
        first + step * side - own for first, step, side, own in zip(FIRST_CORNER, steps, TILE, CORNER, strict=True)
    )
    return lat, lon


def write_tiled(extract: Path, path: Path, megabytes: float) -> int:
    """Write as many copies as make up that size, and return their number."""
    header = osmium.io.Header()
    header.set("sorting", "Type_then_ID")
    with osmium.io.Reader(extract) as reader, osmium.SimpleWriter(path, header=header, overwrite=True) as writer:
        osmium.apply(reader, writer)
    tiles, kinds = max(1, round(megabytes * 1e6 / path.stat().st_size)), _message_classes()
    head, *blobs = _blobs(path.read_bytes(), kinds)
    blocks = [kinds["Block"].FromString(blob) for blob in blobs]
    for block in blocks:
        _make_anonymous(block)
    with path.open("wb") as file:
        file.write(_framed("OSMHeader", head, kinds))
        for kind in ("nodes", "ways", "relations"):
            own = [block for block in blocks if block.groups[0].ListFields()[0][0].name == kind]
            for tile in range(tiles):
                for block in own:
                    block.lat_offset, block.lon_offset = (round(degrees * 1e7) * 100 for degrees in shift_of(tile))
                    _renumber(block)
                    file.write(_framed("OSMData", block.SerializeToString(), kinds))
    return tiles


def _make_anonymous(block: Any) -> None:
    texts = block.strings.texts
    texts[:] = [_RENAMED.get(text, text) for text in texts]
    for relation in (relation for group in block.groups for relation in group.relations):
        tags = {texts[key]: texts[value] for key, value in zip(relation.keys, relation.values, strict=True)}
        if tags.get(b"admin_level") == b"2":
            del relation.keys[:], relation.values[:]


def _renumber(block: Any) -> None:
    """Each id of a list is a step from the one before."""
    for group in block.groups:
        if group.nodes.ids:
            group.nodes.ids[0] += ID_STEP
        for item in (*group.ways, *group.relations):
            item.id += ID_STEP
            if item.refs:
                item.refs[0] += ID_STEP


def _blobs(content: bytes, kinds: dict[str, Any]) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        body = start + 4 + int.from_bytes(content[start : start + 4])
        start = body + kinds["BlobHeader"].FromString(content[start + 4 : body]).size
        blob = kinds["Blob"].FromString(content[body:start])
        yield blob.raw or zlib.decompress(blob.packed)


def _framed(kind: str, raw: bytes, kinds: dict[str, Any]) -> bytes:
    blob = kinds["Blob"](raw_size=len(raw), packed=zlib.compress(raw)).SerializeToString()
    header = kinds["BlobHeader"](type=kind, size=len(blob)).SerializeToString()
    return len(header).to_bytes(4) + header + blob


def _message_classes() -> dict[str, Any]:
    field, file = descriptor_pb2.FieldDescriptorProto, descriptor_pb2.FileDescriptorProto(name="osm.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            kind, field_name = declaration.replace("*", "").split()
            label = field.LABEL_REPEATED if "*" in declaration else field.LABEL_OPTIONAL
            added = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                added.type, added.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                added.type = getattr(field, f"TYPE_{kind.upper()}")
                if "*" in declaration and "int" in kind:
                    added.options.packed = True
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES}
