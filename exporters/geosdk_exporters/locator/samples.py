"""The photos that the locator is fitted on, embedded, weighted and split into folds."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from geosdk.evaluate.photo_sets import LabelledPhoto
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
# The fold of a set with no positions. Its groups may not be places, so none of it is held out.
NEVER_HELD_OUT = FOLDS
# Each set counts alike, but for these: most of a traveller's photos are like Flickr's, few like a car's.
SET_WEIGHTS = {"flickr-dev": 2.0, "street-dev": 0.6}


@dataclass(frozen=True)
class Samples:
    """Photos with a country. ``points`` are NaN where that is all that is known.

    Every stage is run on the ``studied`` ones, of the sets that give most photos a position, and their ``weights``
    average 1. The others have no ``tiles``, and teach only the look of regions and the calibration.
    """

    sets: NDArray[np.str_]
    paths: NDArray[np.object_]
    spots: NDArray[np.str_]
    studied: NDArray[np.bool_]
    countries: NDArray[np.str_]
    continents: NDArray[np.str_]
    states: NDArray[np.int64]
    towns: NDArray[np.str_]
    folds: NDArray[np.int64]
    vectors: Vectors
    tiles: NDArray[np.object_]
    roads: NDArray[np.float64]
    points: NDArray[np.float64]
    weights: NDArray[np.float64]

    @property
    def placed(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.points[:, 0]))

    def take(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def position(self, index: int) -> Position:
        return position_of(self.points[index])


def read_samples(
    sets: Mapping[Path, Sequence[LabelledPhoto]],
    knowledge: KnowledgeBase,
    atlas: Atlas,
    prototypes: Prototypes,
    models: VisionModels,
    *,
    tiles: bool,
) -> Samples:
    """The studied photos come first, so they keep their indices when the others are left out."""
    records, continents = [], _continents(knowledge)
    labelled = {folder: [it for it in photos if it.position or it.country] for folder, photos in sets.items()}
    for folder, photos in labelled.items():
        is_studied = 2 * sum(photo.position is not None for photo in photos) > len(photos)
        sizes = Counter(photo.group for photo in photos)
        folds = _folds(sizes) if any(photo.position for photo in photos) else dict.fromkeys(sizes, NEVER_HELD_OUT)
        # One photographer's hundred photos are not a hundred independent ones.
        total = sum(size**0.5 for size in sizes.values())
        for photo in tqdm(photos, f"Embedding {folder.name}", unit=" photos", disable=None):
            country, state, town = _labels(photo, knowledge, atlas)
            labels = (country, continents.get(country, "elsewhere"), state, town, folds[photo.group])
            vector = models.embed(view := view_of(photo.path.read_bytes()), fast=True)
            its_tiles = [models.embed(view, box, fast=True) for box in TILES if tiles and is_studied]
            point = unit_vectors(*photo.position) if photo.position else np.full(3, np.nan)
            weight = SET_WEIGHTS.get(folder.name, 1.0) * sizes[photo.group] ** -0.5 / total
            seen = (vector, _Tiles(its_tiles), Content(vector, prototypes).share("road"), point, weight)
            records.append((folder.name, photo.path, photo.spot, is_studied and bool(photo.position), *labels, *seen))
    samples = Samples(*map(np.array, zip(*records, strict=True)))
    samples = samples.take(np.argsort(~samples.studied, kind="stable"))
    return replace(samples, weights=samples.weights / samples.weights[samples.studied].mean())


@dataclass(frozen=True)
class _Tiles:
    """Wrapped, as photos have different numbers of them."""

    vectors: list[Vectors]


def _labels(photo: LabelledPhoto, knowledge: KnowledgeBase, atlas: Atlas) -> tuple[str, int, str]:
    """The country's code, the state's number and the town's IRI."""
    if not photo.position:
        return photo.country or "", NO_STATE, ""
    around = surroundings(knowledge, photo.position)
    country = place_of(knowledge, around).country_code or photo.country or ""
    state = atlas.state_ids.get(around.state.iri, NO_STATE) if around.state else NO_STATE
    return country, state, around.city.iri if around.city else ""


def _continents(knowledge: KnowledgeBase) -> dict[str, str]:
    """By country code."""
    stated = values_of(knowledge, "dbo:continent")
    names = {code: knowledge.gazetteer.thing(stated.get(iri, "")).name for iri, code in knowledge.country_codes.items()}
    return {code: name for code, name in names.items() if name}


def _folds(sizes: Counter[str]) -> dict[str, int]:
    """Whole groups, the largest first, each into the emptiest fold."""
    filled, folds = [0] * FOLDS, {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], hashlib.sha256(group.encode()).digest())):
        folds[group] = filled.index(min(filled))
        filled[folds[group]] += sizes[group]
    return folds
