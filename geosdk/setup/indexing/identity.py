"""How an index knows a source and a photo again, without holding their paths."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath

from geosdk.photos.sources import is_full_path, printable
from geosdk.storage.indexes import Entry
from geosdk_runtime.vectors import Vectors

# Cosines of two embeddings. An edited copy gives 0.8 to 0.995, and a second photo of the same view as much, so
# short of the same pixels it takes the same time of capture, or the same position, to say that they are one photo.
SAME_PIXELS_COSINE = 0.998
SAME_POSITION_COSINE = 0.88
SAME_MOMENT_COSINE = 0.8


def label_of(path: str) -> str:
    """A full path as a digest and its last name, which tells two folders named "photos" apart. Other text is kept."""
    if not is_full_path(path):
        return path
    return f"{hashlib.sha256(printable(path).encode()).hexdigest()[:12]}/{PureWindowsPath(path).name}"


def without_paths(entry: Entry) -> Entry:
    return replace(entry, source=label_of(entry.source), file=label_of(entry.file))


def is_same_photo(earlier: Entry, later: Entry, vectors: Mapping[str, Vectors]) -> bool:
    """Whether a file's new content is an edition of its old one. In doubt it is not, so that nothing is lost."""
    cosine = float(vectors[earlier.digest] @ vectors[later.digest])
    is_in_place = (earlier.lat, earlier.lon) == (later.lat, later.lon)
    if earlier.moment and later.moment:
        # With another time it can still be the same photo, whose camera's clock was wrong.
        return cosine >= (SAME_MOMENT_COSINE if earlier.moment == later.moment else SAME_PIXELS_COSINE)
    return cosine >= (SAME_POSITION_COSINE if is_in_place else SAME_PIXELS_COSINE)
