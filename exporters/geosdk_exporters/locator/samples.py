"""The photos that the locator is fitted on, embedded, weighted and split into folds."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position, position_of, unit_vectors
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.belief import NO_STATE
from geosdk.locate.clues.detector import TILES
from geosdk.locate.models import VisionModels
from geosdk.locate.scene.prototypes import Content, Prototypes
from geosdk_exporters.locator.catalogue import values_of
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.places import Atlas
from geosdk_exporters.locator.recorded import view_of

FOLDS = 5
# Each set counts alike, but for these: most of a traveller's photos are like Flickr's, few like a car's.
SET_WEIGHTS = {"flickr-dev": 2.0, "street-dev": 0.6}


@dataclass(frozen=True)
class Samples:
    """Photos with a position. ``weights`` average 1."""

    sets: NDArray[np.str_]
    paths: NDArray[np.object_]
    spots: NDArray[np.str_]
    countries: NDArray[np.str_]
    continents: NDArray[np.str_]
    states: NDArray[np.int64]
    towns: NDArray[np.str_]
    folds: NDArray[np.int64]
    vectors: Vectors
    tiles: Vectors
    roads: NDArray[np.float64]
    points: NDArray[np.float64]
    weights: NDArray[np.float64]

    def take(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def position(self, index: int) -> Position:
        return position_of(self.points[index])


def read_samples(
    data: Sequence[Path], knowledge: KnowledgeBase, atlas: Atlas, prototypes: Prototypes, models: VisionModels
) -> Samples:
    records, continents = [], values_of(knowledge, "dbo:continent")
    for folder in data:
        photos = [photo for photo in read_photo_set(folder) if photo.position]
        sizes = Counter(photo.group for photo in photos)
        folds = _folds(sizes)
        # One photographer's hundred photos are not a hundred independent ones.
        total = sum(size**0.5 for size in sizes.values())
        for photo in tqdm(photos, f"Embedding {folder.name}", unit=" photos", disable=None):
            assert photo.position
            around, view = surroundings(knowledge, photo.position), view_of(photo.path.read_bytes())
            country = place_of(knowledge, around).country_code or photo.country or ""
            continent = knowledge.gazetteer.thing(continents.get(around.country.iri, "")).name if around.country else ""
            state = atlas.state_ids.get(around.state.iri, NO_STATE) if around.state else NO_STATE
            labels = (country, continent or "elsewhere", state, around.city.iri if around.city else "")
            vector, tiles = models.embed(view, fast=True), [models.embed(view, box, fast=True) for box in TILES]
            seen = (vector, tiles, Content(vector, prototypes).share("road"), unit_vectors(*photo.position))
            weight = SET_WEIGHTS.get(folder.name, 1.0) * sizes[photo.group] ** -0.5 / total
            records.append((folder.name, photo.path, photo.spot, *labels, folds[photo.group], *seen, weight))
    samples = Samples(*map(np.array, zip(*records, strict=True)))
    return replace(samples, weights=samples.weights / samples.weights.mean())


def _folds(sizes: Counter[str]) -> dict[str, int]:
    """Whole groups, the largest first, each into the emptiest fold."""
    filled, folds = [0] * FOLDS, {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], hashlib.sha256(group.encode()).digest())):
        folds[group] = filled.index(min(filled))
        filled[folds[group]] += sizes[group]
    return folds
