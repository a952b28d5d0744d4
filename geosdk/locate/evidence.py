"""How a sign, a clue, a reference photo or the vision-language model's vote bears on a belief."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from geosdk.knowledge.geodesy import Position, unit_vectors
from geosdk.locate.belief import NO_STATE, PINNED, Belief, Places, closeness
from geosdk.results import Place, VisualClue

# The scene's opinion of a spot is its opinion of the places within about this distance.
REGION_KM = 300.0
# Beyond this, the scene's odds for or against a region are not to be trusted.
MAX_LOG_LIFT = 4.0
# Leads this near each other speak of one place.
AGREE_KM = 25.0
MIN_ODDS = 0.01
# However little a country is photographed, its flag and its language are met abroad.
MIN_SHARE = 0.003
VOTE_FILE = "vote.json"
# A vote for a town is one for the places within about this distance of it.
TOWN_KM = 50.0


@dataclass(frozen=True)
class CountryEvidence:
    """Something that speaks for some countries. ``kind`` names its fitted reliability."""

    kind: str
    countries: frozenset[str]
    clue: VisualClue


@dataclass(frozen=True)
class PointEvidence:
    """Something that points at one spot, with ``odds`` that the photo was taken there.

    Leads of one ``source`` are rivals, as the towns of one name are. Those of different sources can agree.
    The weight of ``clue`` is the chance that it is right about what is shown, if the spot is right.
    """

    position: Position
    spread_km: float
    country: str
    odds: float
    source: str
    clue: VisualClue
    street: str | None = None
    landmark: str | None = None


def hint_likelihoods(hint: CountryEvidence, reliability: float, prior: Belief) -> NDArray[np.float64]:
    """A hint is true with its reliability, and else says nothing. The rarer its countries, the more it says."""
    codes, index = prior.places.by_country
    named = np.array([code in hint.countries for code in codes])
    share = max(float(prior.probabilities[named[index]].sum()), MIN_SHARE)
    return np.asarray(np.log(1 - reliability + reliability * named / share)[index])


def log_lift(position: Position, belief: Belief, prior: Belief) -> float:
    """How much likelier the rest of the evidence has made the region of a spot."""
    nearness = (1 + (prior.places.km_from(unit_vectors(*position)) / REGION_KM) ** 2) ** -2
    lift = np.log(nearness @ belief.probabilities / (nearness @ prior.probabilities))
    return float(np.clip(lift, -MAX_LOG_LIFT, MAX_LOG_LIFT))


def pinned(belief: Belief, leads: Sequence[PointEvidence]) -> Belief:
    """Add a place for each lead, in order, against odds of one for all the others."""
    if not leads:
        return belief
    points = unit_vectors(*np.array([lead.position for lead in leads]).T)
    countries = np.array([lead.country for lead in leads])
    count, spread_km = len(leads), np.array([lead.spread_km for lead in leads])
    pins = Places(points, spread_km, countries, np.full(count, NO_STATE), PINNED - np.arange(count))
    odds, sources = np.array([lead.odds for lead in leads]), np.array([lead.source for lead in leads])
    # Where a town's name and a street's agree, both are true: the joint odds go to the finer one.
    backs = (pins.km_from(points) <= AGREE_KM) & (sources[:, None] != sources) & (spread_km[:, None] <= spread_km)
    weights = np.concatenate([belief.probabilities, odds * (1 + backs @ odds)])
    return Belief(belief.places.joined(pins), weights / weights.sum())


class Vote(BaseModel):
    """The chances that its ``country`` and its ``town`` are more than an echo of the other evidence.

    ``geosdk export vlm --fit`` measured them on ``photos``, of which it put ``right`` in their country. A model that
    was never measured has no vote.
    """

    model_config = ConfigDict(frozen=True)

    country: float = Field(default=0, ge=0, lt=1)
    town: float = Field(default=0, ge=0, lt=1)
    photos: int = 0
    right: int = 0


@dataclass(frozen=True)
class VlmPrediction:
    """``town`` is where the town that it named lies, if its country has one of that name."""

    place: Place
    words: str
    town: Position | None
    vote: Vote

    @property
    def clue(self) -> VisualClue:
        return VisualClue(kind="vlm", label=str(self.place), snippet=self.words or None, weight=0)

    def log_likelihoods(self, prior: Belief) -> NDArray[np.float64]:
        hint = CountryEvidence("vlm", frozenset([self.place.country_code or ""]), self.clue)
        likelihoods = hint_likelihoods(hint, self.vote.country, prior)
        if self.town:
            near = closeness(prior.places.km_from(unit_vectors(*self.town)), TOWN_KM)
            share = max(float(near @ prior.probabilities), MIN_SHARE)
            likelihoods += np.log(1 - self.vote.town + self.vote.town * near / share)
        return likelihoods
