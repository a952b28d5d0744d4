"""Fitting the scene model: a few dozen weights for the prior and the terms, and a small adapter."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from geosdk.locate.belief import SCALES_KM, closeness
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.scoring import SceneModel
from geosdk_exporters.locator.calibrate import fit_logistic
from geosdk_exporters.locator.places import PLACE_KINDS, Atlas, standardised
from geosdk_exporters.locator.samples import Samples

BATCH = 64
# In this share of the encoder's scale the term weights are of order 1, like the other parameters.
MATCH_UNIT = 0.34
# The chance granted to a photo of being nowhere near its best places, so that a wrong label costs little.
STRAY = 1e-4
# A set is taken from cars if the road prototypes hold this share of its photos, on average.
ROAD_SET_FROM = 0.15
ROAD_RIDGE = 0.03


@dataclass(frozen=True)
class Settings:
    """Chosen by grouped cross-validation on the fitting sets."""

    epochs: int = 5
    rate: float = 0.05
    damped_directions: int = 32
    damping: float = 0.35


class _Scores(torch.nn.Module):
    def __init__(self, atlas: Atlas, traits: NDArray[np.float32], scale: float) -> None:
        super().__init__()
        self.unit = MATCH_UNIT * scale
        self.traits, self.kinds = torch.tensor(traits), torch.tensor(atlas.kinds)
        # Too few photos show a festival to fit weights for them: they take the landmarks'.
        self.weight_rows = self.kinds.clamp(max=PLACE_KINDS.index("landmark"))
        self.term_weights = torch.nn.Parameter(torch.tensor([[1.5, 0.5, 0.5]]).repeat(3, 1))
        self.offsets = torch.nn.Parameter(torch.zeros(len(PLACE_KINDS)))
        self.slopes = torch.nn.Parameter(torch.zeros(traits.shape[1]))

    def weights(self) -> torch.Tensor:
        return self.term_weights[self.weight_rows] * self.unit

    def log_prior(self) -> torch.Tensor:
        return self.offsets[self.kinds] + self.traits @ self.slopes / 2


def fit_scene(atlas: Atlas, prototypes: Prototypes, samples: Samples, settings: Settings, seed: int) -> SceneModel:
    """Maximise the belief that falls in each photo's country, and near it at each scale."""
    mean = np.average(samples.vectors, axis=0, weights=samples.weights).astype(np.float32)
    centred = samples.vectors - mean
    up, down = _adapter(centred, samples.weights, settings)
    matches = (centred + centred @ down.T @ up.T) @ prototypes.vectors.T
    # A prototype that is like every photo, or swings widely between photos, would otherwise win too often.
    hubness = np.column_stack([(prototypes.vectors @ mean)[atlas.terms], matches.std(axis=0)[atlas.terms]])
    scores = _Scores(atlas, np.column_stack([atlas.traits, standardised(hubness, atlas.kinds)]), prototypes.scale)
    steps = settings.epochs * -(-len(matches) // BATCH)
    optimiser = torch.optim.Adam(scores.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.rate, steps, pct_start=max(0.1, 2 / steps))
    random, rewards = np.random.default_rng(seed), hits(atlas, samples)
    for _ in range(settings.epochs):
        for batch in np.array_split(random.permutation(len(matches)), steps // settings.epochs):
            weights, logits = scores.weights(), scores.log_prior()
            for level, rows in enumerate(atlas.terms.T):
                logits = logits + torch.from_numpy(matches[batch].take(rows, axis=1)) * weights[:, level]
            mass = torch.einsum("bp,bsp->bs", logits.softmax(dim=1), rewards[batch].float())
            loss = -(torch.log(mass + STRAY).mean(dim=1) * torch.tensor(samples.weights[batch])).mean()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        fitted = scores.weights().numpy(), scores.log_prior().numpy()
    tiles = [np.mean(its.vectors or [view], axis=0) for view, its in zip(samples.vectors, samples.tiles, strict=True)]
    mean_tile = np.average(tiles, axis=0, weights=samples.weights).astype(np.float32)
    return SceneModel(atlas.places, atlas.terms, *fitted, mean, mean_tile, up, down, _road_weights(samples))


def hits(atlas: Atlas, samples: Samples) -> torch.Tensor:
    """By photo, scale and place: how right that place would be. The last scale is the country."""
    places = atlas.places
    rewards = torch.empty((len(samples.points), len(SCALES_KM) + 1, len(places.points)), dtype=torch.bfloat16)
    for index, (point, country) in enumerate(zip(samples.points, samples.countries, strict=True)):
        km = np.hypot(places.km_from(point), places.spread_km)
        rows = [*(closeness(km, scale) for scale in SCALES_KM), places.countries == country]
        rewards[index] = torch.from_numpy(np.array(rows, np.float32))
    return rewards


def _road_weights(samples: Samples) -> NDArray[np.float32]:
    """The prototypes know a set of roads, but miss many single ones, which they take for fields or forests."""
    road_sets = [name for name in set(samples.sets) if samples.roads[samples.sets == name].mean() >= ROAD_SET_FROM]
    model = fit_logistic(samples.vectors, np.isin(samples.sets, road_sets), samples.weights, ridge=ROAD_RIDGE)
    return np.array([*model.weights, model.bias], np.float32)


def _adapter(
    centred: NDArray[np.float32], weights: NDArray[np.float64], settings: Settings
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Damp the directions in which photos differ most: they tell beach from street, not where."""
    variances, directions = np.linalg.eigh((centred.T * weights) @ centred)
    count = min(settings.damped_directions, len(variances) // 4)
    gains = (variances[-count:] / variances[-count - 1]) ** (-settings.damping / 2)
    leading = directions[:, -count:]
    return (leading * (gains - 1)).astype(np.float32), leading.T.astype(np.float32)
