"""The user's own reference photos and image-and-snippet pairs, from every index of the bundle."""

from dataclasses import dataclass

from geosdk.knowledge.geodesy import Position
from geosdk.storage.indexes import Entry, Kind, index_names, open_shelves
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.vectors import Vectors


@dataclass(frozen=True)
class Reference:
    """A photo of a known place. ``similarity`` is a cosine, and ``entity`` the IRI of what it shows."""

    similarity: float
    position: Position
    name: str | None
    description: str | None
    keywords: tuple[str, ...]
    index: str
    entity: str | None


@dataclass(frozen=True)
class OwnSnippet:
    """A snippet whose image looks like the query. ``countries`` are ISO alpha-2 codes."""

    similarity: float
    snippet: str
    countries: tuple[str, ...]
    index: str


class References:
    """Falsy if the bundle has no index. Safe to share between threads. A query is a unit vector of the encoder."""

    def __init__(self, bundle: OpenBundle) -> None:
        self._indexes = {
            name: open_shelves(bundle.root, bundle.manifest, name) for name in index_names(bundle.manifest)
        }

    def __bool__(self) -> bool:
        return bool(self._indexes)

    def places(self, vector: Vectors, k: int) -> list[Reference]:
        """The ``k`` most similar reference photos, best first, however far from the query they are."""
        return [
            Reference(cosine, Position(it.lat, it.lon), it.name, it.description, it.keywords, index, it.entity)
            for cosine, index, it in self._nearest("places", vector, k)
            if it.lat is not None and it.lon is not None
        ]

    def snippets(self, vector: Vectors, k: int) -> list[OwnSnippet]:
        """The snippets of the ``k`` most similar images, best first (SightSense, equation 7)."""
        found = self._nearest("snippets", vector, k)
        return [OwnSnippet(cosine, it.snippet, it.countries, index) for cosine, index, it in found if it.snippet]

    def _nearest(self, kind: Kind, vector: Vectors, k: int) -> list[tuple[float, str, Entry]]:
        # A photo that is in two indexes has one vote, and speaks through the entry that names it.
        found: dict[tuple[str, str | None], tuple[float, str, Entry]] = {}
        for index, shelves in self._indexes.items():
            for cosine, entry in shelves[kind].nearest(vector, k) if kind in shelves else ():
                key = (entry.digest, entry.snippet)
                if key not in found or (entry.name and not found[key][2].name):
                    found[key] = (cosine, index, entry)
        return sorted(found.values(), key=lambda it: -it[0])[:k]
