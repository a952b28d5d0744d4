"""Scoring the whole scene against the prototypes of places and the fitted look of regions, to get a belief."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from geosdk.knowledge.geodesy import unit_vectors
from geosdk.locate.belief import Belief, Places
from geosdk.locate.scene.prototypes import Content

SCENE_FILE = "scene.safetensors"
# Between two photos, the directions in which all photos differ need more damping than between photo and text.
PROBE_DAMPINGS = 3
GLANCE_FILE = "glance.safetensors"
CLOSER_FILE = "closer.safetensors"
# Sushi is eaten, and the lunar new year kept, all over the world. For a photo that shows only such a thing,
# this share of the belief stays with the prior, so that its home is a hint and never a finding.
PORTABLE_DOUBT = 0.6
# The tiles' part in the query. Chosen by cross-validation.
TILES_SHARE = 0.5


@dataclass(frozen=True)
class Probe:
    """What sets a view apart, as a unit vector to search an index with. By plain cosine, all roads are alike."""

    vector: NDArray[np.float32]
    with_average: float
    with_itself: float

    def likeness(self, cosine: float) -> float:
        """0 for the average photo, and 1 for the view itself."""
        return min((cosine - self.with_average) / (self.with_itself - self.with_average), 1.0)


@dataclass(frozen=True)
class SceneModel:
    """A place's score is its prior plus the weighted matches of its own, state and country prototypes.

    ``terms`` holds those three prototype rows for each place. The adapter is the identity plus ``up @ down``.
    ``road_weights`` are a logistic model's, with its bias last. ``stray_likeness`` is what unrelated photos
    would have in common, where ``mean_photo`` is only a guess.
    """

    places: Places
    terms: NDArray[np.int64]
    weights: NDArray[np.float32]
    log_prior: NDArray[np.float32]
    mean_photo: NDArray[np.float32]
    mean_tile: NDArray[np.float32]
    up: NDArray[np.float32]
    down: NDArray[np.float32]
    road_weights: NDArray[np.float32]
    stray_likeness: float = 0.0
    _projections: dict[str, NDArray[np.float32]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def prior(self) -> Belief:
        """The belief about the average photo."""
        return Belief(self.places, np.ones(len(self.log_prior))).updated(self.log_prior)

    def adapted(self, vectors: NDArray[np.float32], *, cropped: bool = False) -> NDArray[np.float32]:
        """How one view, or each of several, differs from the average photo, or from the average tile."""
        return self._damped(vectors - (self.mean_tile if cropped else self.mean_photo))

    def matches(self, view: Content) -> NDArray[np.float32]:
        """The prototypes times the adapted view, from its cosines: the adapter is of low rank, and they are many."""
        prototypes = view.prototypes
        if prototypes.encoder not in self._projections:
            self._projections[prototypes.encoder] = prototypes.embeddings @ np.column_stack([self.up, -self.mean_photo])
        factors = np.append(self.down @ (view.vector - self.mean_photo), np.float32(1))
        return np.asarray(view.cosines + self._projections[prototypes.encoder] @ factors)

    def road(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each view, the chance that it was taken from a car on any road, and not by someone who chose it."""
        return np.asarray((1 + np.tanh((vectors @ self.road_weights[:-1] + self.road_weights[-1]) / 2)) / 2)

    def probe(self, view: NDArray[np.float32]) -> Probe:
        vector = view - self.mean_photo
        for _ in range(PROBE_DAMPINGS):
            vector = self._damped(vector)
        vector /= np.linalg.norm(vector)
        with_average, with_itself = float(vector @ self.mean_photo), float(vector @ view)
        return Probe(vector, with_average + self.stray_likeness * (with_itself - with_average), with_itself)

    def _damped(self, centred: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(centred + centred @ self.down.T @ self.up.T, np.float32)

    def log_likelihoods(self, matches: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray((self.weights * matches[self.terms]).sum(axis=1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / SCENE_FILE)
        terms = stored["terms"].astype(np.int64)
        places = Places(
            unit_vectors(stored["lat"], stored["lon"]),
            stored["spread_km"].astype(float),
            stored["countries"].view("S2").ravel().astype(str),
            stored["states"].astype(np.int64),
            terms[:, 0],
        )
        fitted = ("weights", "log_prior", "mean_photo", "mean_tile", "up", "down", "road_weights")
        arrays = {name: stored[name].astype(np.float32) for name in fitted}
        stray = stored["stray_likeness"].item() if "stray_likeness" in stored else 0.0
        return cls(places, terms, **arrays, stray_likeness=stray)

    def save(self, folder: Path) -> None:
        lat, lon = np.array([self.places.position(i) for i in range(len(self.terms))], np.float32).T
        arrays = {
            "lat": lat,
            "lon": lon,
            "spread_km": self.places.spread_km.astype(np.float16),
            "countries": self.places.countries.astype("S2").view(np.uint8).reshape(-1, 2),
            "states": self.places.states.astype(np.int32),
            "terms": self.terms.astype(np.int32),
            "weights": self.weights,
            "log_prior": self.log_prior,
            "mean_photo": self.mean_photo,
            "mean_tile": self.mean_tile,
            "up": self.up.astype(np.float16),
            "down": self.down.astype(np.float16),
            "road_weights": self.road_weights,
            "stray_likeness": np.array([self.stray_likeness]),
        }
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / SCENE_FILE)


@dataclass(frozen=True)
class Regions:
    """A linear map from a query to regions, through a ``basis`` in which neighbours and look-alikes share weights.

    ``of_place`` is each place's region. Roads are not where tourists are, and other things tell them apart, so
    they have a ``road_prior`` and a ``road_adapter``. ``trust`` weighs the prototypes' own scores: its first value
    always, and its second as far as a road is shown.
    """

    of_place: NDArray[np.int32]
    basis: NDArray[np.float32]
    adapter: NDArray[np.float32]
    road_adapter: NDArray[np.float32]
    road_prior: NDArray[np.float32]
    trust: NDArray[np.float32]

    def log_likelihoods(
        self, query: NDArray[np.float32], by_prototypes: NDArray[np.float32], road: float
    ) -> NDArray[np.float32]:
        """By place."""
        learned = self.basis @ (query @ self.adapter + road * query @ self.road_adapter)
        return np.asarray((self.trust[0] + self.trust[1] * road) * by_prototypes + learned[self.of_place])

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = load_file(path)
        return cls(stored["of_place"], *(stored[array.name].astype(np.float32) for array in fields(cls)[1:]))

    def save(self, path: Path) -> None:
        halved = {array.name: getattr(self, array.name).astype(np.float16, order="C") for array in fields(self)[1:]}
        save_file({"of_place": self.of_place, **halved}, path)


@dataclass(frozen=True)
class SceneScores:
    """``matches`` is by prototype; ``portable`` and ``road`` say how far the views show only a dish or a
    custom, or only an ordinary road.
    """

    belief: Belief
    prior: Belief
    matches: NDArray[np.float32]
    portable: float
    road: float


def score_scene(
    scene: SceneModel, regions: Regions, views: Sequence[Content], tiles: Sequence[NDArray[np.float32]] = ()
) -> SceneScores:
    prototypes, prior, vectors = views[0].prototypes, scene.prior, [view.vector for view in views]
    road = float(scene.road(np.stack(vectors)).mean())
    portable = min(view.portable(scene.places.prototypes) for view in views)
    query = query_of(scene, vectors, tiles)
    matches = scene.matches(views[0]) if len(views) == 1 and not tiles else prototypes.embeddings @ query
    likelihoods = regions.log_likelihoods(query, scene.log_likelihoods(matches), road**0.5)
    belief = prior.updated(likelihoods + road**0.5 * regions.road_prior[regions.of_place])
    return SceneScores(belief.mixed(prior, PORTABLE_DOUBT * portable), prior, matches, portable, road)


def query_of(
    scene: SceneModel, views: Sequence[NDArray[np.float32]], tiles: Sequence[NDArray[np.float32]]
) -> NDArray[np.float32]:
    wholes = scene.adapted(np.stack(views))
    query = wholes.mean(axis=0)
    # Averaging cancels what the views do not share. Restoring the length lets them strengthen one another.
    gain = np.linalg.norm(wholes, axis=1).mean() / max(float(np.linalg.norm(query)), 1e-6)
    if tiles:
        query = (1 - TILES_SHARE) * query + TILES_SHARE * scene.adapted(np.stack(tiles), cropped=True).mean(axis=0)
    return np.asarray(gain * query, np.float32)
