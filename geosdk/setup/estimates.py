"""How long an import will take and how much disk it will need, said and checked before the work begins."""

import math
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from geosdk.errors import BundleError

# From `benchmarks/country.py`. The disk is the most that is in use while a snapshot is compiled.
SECONDS_A_QUAD = 130e-6
BYTES_A_QUAD = 390
# How many quads a byte of input gives, from few to many: real extracts range from farmland to city centres.
QUADS_A_PBF_BYTE = (0.003, 0.036)
QUADS_A_TEXT_BYTE = {"osm": (0.0001, 0.002), "dbpedia": (0.0, 0.008), "rdf": (0.002, 0.02)}
# How much larger than its file the text in it is.
UNPACKED = {b"\x1f\x8b": 10, b"BZh": 15, b"\xfd7zXZ": 15}
# Shorter work is over before anyone wonders.
MIN_ANNOUNCED_S = 60


def check_import(root: Path, name: str, kind: str, files: Sequence[Path]) -> None:
    """Refuse if even the low estimate does not fit. The count of quads is checked again once it is known."""
    fewest, most = (sum(quads) for quads in zip(*(_quads_in(file, kind) for file in files), strict=True))
    free = shutil.disk_usage(root).free
    if most * SECONDS_A_QUAD >= MIN_ANNOUNCED_S:
        minutes = math.ceil(most * SECONDS_A_QUAD / 60)
        print(
            f"Importing {name} should take up to {minutes} minutes on a server's core, and up to "
            f"{_size(most * BYTES_A_QUAD)} of disk; {_size(free)} is free.",
            file=sys.stderr,
        )
    if fewest * BYTES_A_QUAD > free:
        raise _no_room(root, f"Importing {name} needs at least {_size(fewest * BYTES_A_QUAD)}", free)


def check_compiling(root: Path, name: str, quads: int) -> None:
    if quads * BYTES_A_QUAD > (free := shutil.disk_usage(root).free):
        raise _no_room(root, f"Compiling {name} needs about {_size(quads * BYTES_A_QUAD)}", free)


def _quads_in(file: Path, kind: str) -> tuple[float, float]:
    with file.open("rb") as opened:
        head = opened.read(8)
    size = file.stat().st_size * next((ratio for magic, ratio in UNPACKED.items() if head.startswith(magic)), 1)
    fewest, most = QUADS_A_PBF_BYTE if kind == "osm" and head.startswith(b"\0\0") else QUADS_A_TEXT_BYTE[kind]
    return size * fewest, size * most


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1):.{int(size < 1e7)}f} MB"


def _no_room(root: Path, need: str, free: int) -> BundleError:
    return BundleError(
        f"{need} of disk, and {root} has {_size(free)} free; the bundle is unchanged. "
        "Free some space, or remove a snapshot with `geosdk kb remove`."
    )
