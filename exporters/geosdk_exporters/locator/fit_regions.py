"""Fitting a regularised linear map from photos to regions, on top of the prototypes' scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from geosdk.locate.belief import Places, closeness
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.scoring import Regions, SceneModel
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.fit_scene import STRAY
from geosdk_exporters.locator.places import Atlas
from geosdk_exporters.locator.samples import Samples

# Chosen by grouped cross-validation on the fitting sets.
REGION_KM = 450.0
NEIGHBOURS_KM = 1500.0
RANK = 160
# The prototypes know least about roads, so there is most to learn from them.
ROAD_WEIGHT = 2.0
# The ridge is 1. A feature of a larger scale is held back less.
SHARED_SCALE = 0.5
ROAD_SCALE = 1.0
ROAD_FEATURE = 0.3
# The fitting sets have fewest photos of these.
SCARCE_CONTINENTS = ("Africa", "South America")
SCARCE_WEIGHT = 1.5
OWN_PRIOR = 0.8
SCALES_KM = (750.0, 2500.0)
STEPS = 40
# The few scalar weights move in this unit, which puts their gradients on the adapter's scale.
SCALAR_UNIT = 0.1


@dataclass(frozen=True)
class RegionMap:
    """Places grouped into regions, each within one country, around its likeliest place: its ``seat``."""

    of_place: NDArray[np.int32]
    seats: NDArray[np.intp]
    basis: Vectors
    traits: Vectors


def map_regions(atlas: Atlas, scene: SceneModel, prototypes: Prototypes) -> RegionMap:
    places, prior = atlas.places, scene.prior.probabilities
    of_place, chosen = np.full(len(prior), -1, np.int32), list[int]()
    for index in np.argsort(-prior, kind="stable").tolist():
        if of_place[index] < 0:
            is_near = places.km_from(places.points[index]) < REGION_KM
            of_place[(of_place < 0) & is_near & (places.countries == places.countries[index])] = len(chosen)
            chosen.append(index)
    seats, mass = np.array(chosen), np.bincount(of_place, prior)
    centres = places.take(seats)
    words = _means(of_place, prior) @ _place_vectors(scene, prototypes)
    words -= words.mean(axis=0)
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    # Regions share what is learned if they are of one country, near each other, or described alike.
    compatriots = centres.countries[:, None] == centres.countries
    kernel = compatriots + (np.exp(-centres.km_from(centres.points) / NEIGHBOURS_KM) + words @ words.T) / 2
    care = mass[:, None] ** 0.25
    values, vectors = np.linalg.eigh(kernel * care * care.T)
    basis = kernel @ (vectors[:, -RANK:] * care) / np.sqrt(values[-RANK:])
    traits = np.log([atlas.country_areas[seats] / compatriots.sum(axis=1), mass, compatriots @ mass]).T
    return RegionMap(of_place, seats, basis.astype(np.float32), (traits - traits.mean(axis=0)).astype(np.float32))


def fit_regions(
    regions: RegionMap, scene: SceneModel, prototypes: Prototypes, samples: Samples, queries: Vectors
) -> Regions:
    """Maximise the belief that falls in each photo's country, and near it at the wider scales."""
    prior, centres = scene.prior.probabilities, scene.places.take(regions.seats)
    by_place = queries @ _place_vectors(scene, prototypes).T
    known = np.log(_means(regions.of_place, prior) @ np.exp(by_place - by_place.max(axis=1, keepdims=True)).T + 1e-30).T
    known = (known - known.mean(axis=1, keepdims=True)).astype(np.float32)
    road = np.sqrt(scene.road(samples.vectors))[:, None]
    road_prior, mass = road * samples.studied[:, None], np.bincount(regions.of_place, prior)
    terms = np.stack([known, road * known, *(road_prior * trait for trait in regions.traits.T)])
    base = known + _log_priors(samples, centres, mass)
    length = np.linalg.norm(queries, axis=1).mean()
    features = np.column_stack(
        [SHARED_SCALE / length * queries, ROAD_SCALE / length * road * queries, ROAD_FEATURE * road_prior]
    )
    weights = (_balanced(samples) * (1 + ROAD_WEIGHT * road[:, 0])).astype(np.float32)
    rewards = _rewards(samples, centres, mass)

    def split(theta: NDArray[np.float64]) -> tuple[Vectors, Vectors]:
        scalars, adapter = np.split(theta.astype(np.float32), [len(terms)])
        return scalars * SCALAR_UNIT, adapter.reshape(-1, RANK)

    def loss(theta: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scalars, adapter = split(theta)
        belief = softmax(base + np.tensordot(scalars, terms, 1) + features @ adapter @ regions.basis.T, axis=1)
        won = (rewards * belief).sum(axis=2)
        pull = weights / len(rewards) / (won + STRAY)
        slope = belief * ((pull * won).sum(axis=0)[:, None] - np.einsum("sn,snr->nr", pull, rewards))
        gradients = np.tensordot(terms, slope) * SCALAR_UNIT, features.T @ (slope @ regions.basis) + adapter
        value = np.square(adapter).sum() / 2 - np.log(won + STRAY).mean(axis=0) @ weights
        return float(value), np.concatenate(gradients, axis=None).astype(float)

    start = np.zeros(len(terms) + features.shape[1] * RANK)
    options = {"maxfun": STEPS, "maxcor": 5, "ftol": 1e-4}
    scalars, adapter = split(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
    fitted_prior = regions.traits @ scalars[2:] + ROAD_FEATURE * regions.basis @ adapter[-1]
    trust = np.array([1 + scalars[0], scalars[1]], np.float32)
    shared, of_roads = np.split(adapter[:-1] / length, 2)
    return Regions(regions.of_place, regions.basis, SHARED_SCALE * shared, ROAD_SCALE * of_roads, fitted_prior, trust)


def _log_priors(samples: Samples, centres: Places, mass: NDArray[np.number]) -> Vectors:
    """By photo and region. A set that is not studied has its own, so that where it happens to go is not learned."""
    priors = np.tile(mass, (len(samples.sets), 1))
    within = mass / ((centres.countries[:, None] == centres.countries) @ mass)
    for name in set(samples.sets[~samples.studied]):
        own = (samples.sets == name) & ~samples.studied
        shares = np.average(samples.countries[own, None] == centres.countries, axis=0, weights=samples.weights[own])
        priors[own] = (1 - OWN_PRIOR) * mass + OWN_PRIOR * shares * within
    return np.log(priors, dtype=np.float32)


def _balanced(samples: Samples) -> NDArray[np.float64]:
    scarce = np.isin(samples.continents, SCARCE_CONTINENTS)
    return np.asarray(samples.weights * np.where(scarce, SCARCE_WEIGHT, 1))


def _rewards(samples: Samples, centres: Places, mass: NDArray[np.number]) -> Vectors:
    """By scale, photo and region. A photo with only a country is taken to be where that country's photos are."""
    in_country = samples.countries[:, None] == centres.countries
    shares = in_country * mass / np.maximum(in_country @ mass, 1e-12)[:, None]
    km, between = centres.km_from(np.nan_to_num(samples.points)), centres.km_from(centres.points)
    guessed = {scale: np.maximum(in_country, shares @ closeness(between, scale)) for scale in SCALES_KM}
    near = [np.where(samples.placed[:, None], closeness(km, scale), guessed[scale]) for scale in SCALES_KM]
    return np.array([in_country, *near], np.float32)


def _place_vectors(scene: SceneModel, prototypes: Prototypes) -> Vectors:
    return np.asarray(np.einsum("pt,ptd->pd", scene.weights, prototypes.vectors[scene.terms]))


def _means(of_place: NDArray[np.int32], prior: NDArray[np.float64]) -> csr_array:
    """The matrix that averages over each region's places, by their prior."""
    shares = prior / np.bincount(of_place, prior)[of_place]
    return csr_array((shares.astype(np.float32), (of_place, np.arange(len(prior)))))
