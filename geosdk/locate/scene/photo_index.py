"""The user's reference photos and snippets: a view's neighbours among them, and their vote (GeoVQA, section 2.1)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import TOWN_CLASSES
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import Logistic
from geosdk.locate.evidence import AGREE_KM, MIN_ODDS, PointEvidence, log_lift
from geosdk.locate.scene.scoring import SceneScores
from geosdk.results import VisualClue
from geosdk.storage.indexes import Entry, Kind, index_names, open_shelves
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.vectors import Vectors

NEIGHBOURS = 10
# Unrelated photos are seldom more alike than the first; from the second on, two photos begin to be the same view.
MIN_LIKENESS = 0.3
SAME_VIEW_FROM = 0.65
SPREAD_KM = 2.0
# From a fitted likeness the odds rise steeply, a hundredfold in 0.08, so that another take of a shot outweighs the
# scene's opinion. Unrelated roads are very alike, so for them, and where nothing was fitted, it is this one.
COPY_FROM = 0.88
COPY_SLOPE = 60.0
# The index holds unmerged embeddings. From this likeness the view is embedded so too, to see whether it is a copy.
MAYBE_COPY_FROM = 0.6
SAME_PHOTO_FROM = 0.97
# Two pages or two plates of food can be very alike, so a photo of no place must have the very same pixels.
SAME_PIXELS_FROM = 0.999
SAME_PHOTO_ODDS = 1e4
SAME_PHOTO_SPREAD_KM = 0.05
# All of a user's reference photos are rivals: those of one place add their odds, which is the majority vote.
SOURCE = "reference photos"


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


@dataclass(frozen=True)
class Neighbour:
    """``likeness`` is 0 for the average photo and 1 for the view itself."""

    reference: Reference
    likeness: float
    country: str
    clue: VisualClue


def neighbour_of(reference: Reference, likeness: float, view: int, knowledge: KnowledgeBase) -> Neighbour:
    place = place_of(knowledge, surroundings(knowledge, reference.position))
    clue = VisualClue(
        kind="reference", label=reference.name or str(place), view=view, snippet=reference.description, weight=0,
        entity=reference.entity or _entity(reference, knowledge), keywords=list(reference.keywords),
    )  # fmt: skip
    return Neighbour(reference, likeness, place.country_code or "", clue)


def neighbour_features(likeness: float, lift: float, road: float) -> list[float]:
    return [likeness, max(likeness - SAME_VIEW_FROM, 0), lift, math.sqrt(road)]


def votes(
    neighbours: Sequence[Neighbour],
    belief: Belief,
    scene_scores: SceneScores,
    is_near: Logistic,
    is_same: Logistic,
    copy_from: float,
) -> Iterator[PointEvidence]:
    copy_from += scene_scores.road * (COPY_FROM - copy_from)
    for it in neighbours:
        position = it.reference.position
        features = neighbour_features(it.likeness, log_lift(position, belief, scene_scores.prior), scene_scores.road)
        as_copy = math.exp(COPY_SLOPE * max(it.likeness - copy_from, 0))
        near, same = (as_copy * model.odds(features) for model in (is_near, is_same))
        # The same dish is not the same town.
        if (odds := near * (1 - scene_scores.portable)) >= MIN_ODDS:
            clue = it.clue.model_copy(update={"weight": min(same / (1 + same) * (1 + near) / near, 1)})
            yield PointEvidence(position, SPREAD_KM, it.country, odds, SOURCE, clue, landmark=it.reference.name)


def copy_vote(copy: Neighbour) -> PointEvidence:
    """The view is this reference photo, so it was taken there, whatever it shows."""
    clue, reference = copy.clue.model_copy(update={"weight": 1.0}), copy.reference
    return PointEvidence(
        reference.position, SAME_PHOTO_SPREAD_KM, copy.country, SAME_PHOTO_ODDS, SOURCE, clue, landmark=reference.name
    )


def _entity(reference: Reference, knowledge: KnowledgeBase) -> str | None:
    """What the graph holds under the photo's name, or else one of its keywords, if it lies there."""
    keys = [name_key(words) for words in (reference.name or "", *reference.keywords)]
    for match in sorted(knowledge.gazetteer.named(keys), key=lambda match: keys.index(match.key)):
        thing = match.thing
        if thing.is_a("dbo:Food", "dbo:Festival"):
            return thing.iri
        if thing.position and distance_km(thing.position, reference.position) <= AGREE_KM:
            return None if thing.is_a(*TOWN_CLASSES, "dbo:AdministrativeRegion", "dbo:Country") else thing.iri
    return None
