"""Held-out figures for what no set holds as such: several views, drawn signs and reference photos."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.effort import EFFORTS, Stopwatch
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.observation import Observer
from geosdk.locate.pipeline import MIN_LOCATED_CONFIDENCE, Judgement, Pipeline
from geosdk.locate.scene.photo_index import OwnSnippet, Reference, References
from geosdk_exporters.locator.drawn import Drawn
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.recorded import view_of
from geosdk_exporters.locator.samples import Samples
from geosdk_exporters.locator.validation import Outcome

VIEWS = 4


class FirstViews(References):
    """An index in memory, of one view of each spot that has several."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self._rows = samples, [views[0] for views in _spots(samples)]

    def __bool__(self) -> bool:
        return bool(self._rows)

    def places(self, vector: Vectors, k: int) -> list[Reference]:
        cosines = self._samples.vectors[self._rows] @ vector
        return [
            Reference(float(cosines[i]), self._samples.position(self._rows[i]), None, None, (), "", None)
            for i in np.argsort(-cosines)[:k]
        ]

    def snippets(self, vector: Vectors, k: int) -> list[OwnSnippet]:
        return []


def view_outcomes(cascades: Sequence[Pipeline], indexed: Observer, samples: Samples) -> Iterator[Outcome]:
    """``cascades`` are by the fold that they left out, and ``indexed`` observes with ``FirstViews``."""
    for indices in (its for its in _spots(samples) if len(its) == VIEWS):
        cascade, files = cascades[samples.folds[indices[0]]], [samples.paths[i].read_bytes() for i in indices]
        runs = [("four views, together", cascade, files), *(("four views, each alone", cascade, [it]) for it in files)]
        for file in files[1:]:
            runs.append(("another view, before indexing", cascade, [file]))
            runs.append(("another view, after indexing", replace(cascade, observer=indexed), [file]))
        judgements: dict[tuple[int, bytes, int], Judgement] = {}
        for name, its_cascade, its in runs:
            key = id(its_cascade.observer), its[0], len(its)
            judged = judgements[key] = judgements.get(key) or _run(its_cascade, its)
            yield name, _outcome(judged, samples.position(indices[0]), samples.countries[indices[0]])


def drawn_outcomes(cascades: Sequence[Pipeline], drawn: Sequence[Drawn], samples: Samples) -> Iterator[Outcome]:
    for it, effort in product(drawn, ("auto", "fast")):
        cascade = cascades[samples.folds[it.index]]
        judged = _run(cascade, [it.content], effort)
        assert it.town.position
        is_there = _error_km(judged, it.town.position) <= CITY_KM
        names_city = (
            judged.shows_place and judged.best.city.probability(cascade.calibration.city) >= MIN_LOCATED_CONFIDENCE
        )
        outcome = _outcome(judged, samples.position(it.index), samples.countries[it.index])
        outcome |= {"best at that town": is_there, "named that town": is_there and names_city}
        yield f"drawn {it.kind}, {effort}", outcome


def _run(cascade: Pipeline, files: Sequence[bytes], effort: str = "auto") -> Judgement:
    views = [replace(view_of(file), number=number) for number, file in enumerate(files)]
    steps = [step for step in EFFORTS[effort].steps if step != "patches"]  # a clue's box changes no belief
    return cascade.run(views, replace(EFFORTS[effort], steps=steps), Stopwatch())


def _outcome(judged: Judgement, truth: Position, country: str) -> dict[str, float]:
    error_km, is_right = _error_km(judged, truth), judged.belief.places.countries[judged.best.index] == country
    is_located = judged.shows_place and judged.confidence >= MIN_LOCATED_CONFIDENCE
    outcome: dict[str, float] = {f"within {km} km": error_km <= km for km in (1, 25, 750)}
    return (
        outcome
        | {"country": is_right, "located": is_located}
        | ({"country when located": is_right} if is_located else {})
    )


def _error_km(judged: Judgement, position: Position) -> float:
    return distance_km(judged.belief.places.position(judged.best.index), position)


def _spots(samples: Samples) -> list[list[int]]:
    views: dict[str, list[int]] = defaultdict(list)
    for index, spot in enumerate(samples.spots):
        views[spot].append(index)
    return [its for spot, its in views.items() if spot and len(its) > 1]
