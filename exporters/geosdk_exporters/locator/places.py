"""The places that a photo can be put in, with what is known of each before any photo is seen."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import unit_vectors
from geosdk.knowledge.reverse import surroundings, town_radius_km
from geosdk.locate.belief import NO_STATE, Places
from geosdk_exporters.locator.catalogue import FEW_PEOPLE, Entry, Popularity

PLACE_KINDS = ("state", "town", "landmark", "festival")
KM_PER_DEGREE = 111.2
# How far from its point a photo of a thing is typically taken.
BUILT_SPREAD_KM = 0.7
WIDE_SPREAD_KM = 15.0
WIDE_CLASSES = (
    "gs:NationalPark", "gs:Landscape", "gs:Coast", "gs:Canyon", "dbo:Valley", "dbo:Forest", "dbo:Glacier",
    "dbo:Mountain", "dbo:Island", "dbo:Lake", "dbo:MountainRange", "dbo:Desert", "dbo:Festival",
)  # fmt: skip
NEIGHBOURHOOD_KM = 50.0


@dataclass(frozen=True)
class Atlas:
    """``kinds`` indexes ``PLACE_KINDS``. ``traits`` are what the prior is fitted from, standardised."""

    places: Places
    terms: NDArray[np.int64]
    kinds: NDArray[np.int64]
    traits: NDArray[np.float32]
    state_ids: dict[str, int]
    country_areas: NDArray[np.float64]


def build_atlas(knowledge: KnowledgeBase, entries: Sequence[Entry], renown: Popularity) -> Atlas:
    """A place lies in the country and state that ``reverse`` gives for it, as results will say."""
    row_of = {e.thing.iri: row for row, e in enumerate(entries) if e.kind in ("country", "state")}
    state_ids: dict[str, int] = {}
    records = []
    for row, entry in enumerate(entries):
        thing, position = entry.thing, entry.thing.position
        if entry.kind not in PLACE_KINDS or position is None:
            continue
        around = surroundings(knowledge, position)
        if around.country is None or around.country.iri not in knowledge.country_codes:
            continue
        country, state = around.country.iri, around.state.iri if around.state else ""
        terms = (row, row_of.get(state, row_of[country]), row_of[country])
        own_traits = (
            renown.fame.get(thing.iri, 0) if entry.kind == "landmark" else 0,
            math.log10((thing.population or 0) + FEW_PEOPLE) if entry.kind == "town" else 0,
            renown.sights(position),
            renown.airports(position),
            renown.visitors(country),
            renown.people(country),
        )
        state_id = state_ids.setdefault(state, len(state_ids)) if state else NO_STATE
        code, kind = knowledge.country_codes[country], PLACE_KINDS.index(entry.kind)
        records.append((position, _spread_km(knowledge, thing), code, state_id, terms, kind, own_traits))
    positions, spread, codes, states, all_terms, kinds, traits = map(np.array, zip(*records, strict=True))
    places = Places(unit_vectors(*positions.T), spread, codes, states, all_terms[:, 0])
    traits = np.column_stack([traits, _crowding(places), np.log10(spread)])
    areas = {code: 10 ** renown.area(iri) for iri, code in knowledge.country_codes.items()}
    return Atlas(places, all_terms, kinds, standardised(traits, kinds), state_ids, np.array([areas[c] for c in codes]))


def standardised(traits: NDArray[np.floating], kinds: NDArray[np.int64]) -> NDArray[np.float32]:
    """Centred within each kind, so that a kind's offset alone says how likely it is."""
    means = np.stack([traits[kinds == kind].mean(axis=0) for kind in range(len(PLACE_KINDS))])
    centred = traits - means[kinds]
    return np.asarray(centred / centred.std(axis=0), np.float32)


def _crowding(places: Places) -> NDArray[np.float64]:
    """How many prototypes share a place's country and neighbourhood: many should not win by number alone."""
    in_country = Counter(places.countries.tolist())
    counts = [
        (in_country[code], (places.km_from(point) <= NEIGHBOURHOOD_KM).sum())
        for code, point in zip(places.countries, places.points, strict=True)
    ]
    return np.asarray(np.log10(np.array(counts, float)))


def _spread_km(knowledge: KnowledgeBase, thing: Thing) -> float:
    if thing.has_shape and thing.position:
        square_degrees = knowledge.spatial.shape(thing).area * math.cos(math.radians(thing.position.lat))
        return max(math.sqrt(square_degrees / math.pi) * KM_PER_DEGREE * 2 / 3, BUILT_SPREAD_KM)
    if thing.is_a("dbo:City"):
        return town_radius_km(thing) / 2
    return WIDE_SPREAD_KM if thing.is_a(*WIDE_CLASSES) else BUILT_SPREAD_KM
