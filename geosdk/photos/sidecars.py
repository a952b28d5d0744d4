"""The files that keep a photo's position beside it: XMP sidecars, and the JSON of a Google Takeout."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from geosdk.photos.metadata import Metadata, valid_fix
from geosdk.photos.xmp import parse_xmp, read_xmp

# Far above an editor's longest history of changes.
MAX_SIDECAR_BYTES = 20_000_000
# Two statements of one moment differ by a zone's offset at most.
MAX_CLOCK_GAP = timedelta(hours=26)
# Takeout cuts a name to this length, and then adds any (1) and ".json".
TAKEOUT_NAME_LENGTH = 46
_TAKEOUT_ENDING = ".supplemental-metadata"
# An edited copy shares its original's JSON. The word is in the account's language.
_TAKEOUT_COPY = re.compile(
    r"(?P<stem>.+?)(?:-(?:edited|bearbeitet|modifié|modificato|editado|ha editado|bewerkt|edytowane|編集済み))?"
    r"(?P<number>\(\d+\))?",
    re.DOTALL,
)


def with_sidecars(path: Path, inside: Metadata) -> Metadata:
    """Fill in what the photo's own file does not state. A sidecar that cannot be read is passed over."""
    found = inside
    for name, read, is_shared in _candidates(path):
        # Every XMP file is read, as one may say that the position in hand is only an estimate.
        if found.is_complete and read is not read_xmp:
            break
        # os.path, as pathlib raises on a name that is too long.
        if os.path.isfile(sidecar := f"{path.parent}{os.sep}{name}"):  # noqa: PTH113
            stated = _read(Path(sidecar), read)
            if not (is_shared and is_another_moment(inside.taken_at, stated.taken_at)):
                found = found.filled_from(replace(stated, fix=stated.fix and replace(stated.fix, source="sidecar")))
    return found


def broken_sidecars(path: Path) -> list[str]:
    """The names of a photo's sidecars that cannot be read."""
    broken: dict[str, str] = {}
    for name, read, is_shared in _candidates(path):
        sidecar = path.parent / name
        # Any program may keep a JSON file under a photo's stem.
        if (read is read_xmp or not is_shared) and os.path.isfile(sidecar) and not _is_sound(sidecar):  # noqa: PTH113
            broken.setdefault(name.lower(), name)
    return list(broken.values())


def _is_sound(sidecar: Path) -> bool:
    try:
        if sidecar.stat().st_size > MAX_SIDECAR_BYTES:
            return False
        parse = parse_xmp if sidecar.suffix.lower() == ".xmp" else json.loads
        return parse(sidecar.read_bytes()) is not None
    except (OSError, ValueError, RecursionError):
        return False


def _candidates(path: Path) -> Iterator[tuple[str, Callable[[bytes], Metadata], bool]]:
    """Each name that a sidecar may have, its reader, and whether another photo could have the same one.

    The names are tried one by one, as listing a folder of 50,000 photos for each of them would take longer.
    """
    for base in (path.name, path.stem):
        for suffix in (".xmp", ".XMP", ".Xmp"):
            yield base + suffix, read_xmp, base != path.name
    copy = _TAKEOUT_COPY.fullmatch(unicodedata.normalize("NFC", path.stem))
    originals = [(path.stem, ""), *([(copy["stem"], copy["number"] or "")] if copy else [])]
    for stem, number in dict.fromkeys(originals):
        name = stem + path.suffix
        for length in range(len(_TAKEOUT_ENDING) + 1):
            yield f"{name}{_TAKEOUT_ENDING[:length]}{number}.json", _read_takeout, False
        yield f"{name}{number}.JSON", _read_takeout, False
        for base in dict.fromkeys((stem, name[:TAKEOUT_NAME_LENGTH])):
            if base != name:
                yield f"{base}{number}.json", partial(_read_takeout, stem=stem), True


def _read(sidecar: Path, read: Callable[[bytes], Metadata]) -> Metadata:
    try:
        return read(sidecar.read_bytes()) if sidecar.stat().st_size <= MAX_SIDECAR_BYTES else Metadata()
    except OSError:
        return Metadata()


def _read_takeout(content: bytes, stem: str = "") -> Metadata:
    """With a ``stem``, the file must not give another photo's name as its title."""
    try:
        fields = json.loads(content)
        if not unicodedata.normalize("NFC", fields.get("title", stem)).startswith(unicodedata.normalize("NFC", stem)):
            return Metadata()
    except (ValueError, TypeError, AttributeError, RecursionError):
        return Metadata()
    taken_at = None
    with suppress(LookupError, TypeError, ValueError, OverflowError, OSError):
        seconds = int(fields["photoTakenTime"]["timestamp"])
        taken_at = datetime.fromtimestamp(seconds, UTC) if seconds > 0 else None
    # geoData has any correction that the user made, and is 0,0 where there is no position.
    fixes = (valid_fix(*_pair(fields.get(key))) for key in ("geoData", "geoDataExif"))
    return Metadata(next(filter(None, fixes), None), taken_at)


def _pair(position: Any) -> tuple[float, float]:
    try:
        return float(position["latitude"]), float(position["longitude"])
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0.0, 0.0


def is_another_moment(first: datetime | None, second: datetime | None) -> bool:
    return bool(first and second and abs(first.replace(tzinfo=None) - second.replace(tzinfo=None)) > MAX_CLOCK_GAP)
