"""Fitting the ranker of meanings: a conditional logit, by Newton's method, on names as the real linker finds them."""

import csv
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from geosdk.errors import InputError
from geosdk.evaluate.questions import read_questions
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.gazetteer import NameMatch
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import surroundings
from geosdk.reason.find import PlaceFinder
from geosdk.reason.linking.entities import Linker, mask_of_name
from geosdk.reason.linking.ranker import (
    Features,
    Group,
    Whereabouts,
    cities_among,
    features,
    group_of,
    unknown_features,
)
from geosdk.reason.linking.spans import find_spans
from geosdk.reason.linking.words import Sentence
from geosdk.reasoner import GeoReasoner

# Both files are model-labelled. A meaning is a mask, or "county", with a region if that is needed: "city in Maine".
# The first holds model-written questions; the second names the rows of public sets by their ids.
EXAMPLES = Path(__file__).parent / "examples.csv"
LABELS = Path(__file__).parent / "labels.csv"
NOT_HELD = "none"
# The variance of the normal prior on each weight.
PRIOR_VARIANCE = 16.0
FOLDS = 5
MAX_STEPS = 50
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class LabelledName:
    """A row of features for each meaning, and last for a place that is not held."""

    question: str
    key: str
    options: list[Features]
    right: int


def train(
    out: Path, questions: Sequence[Path] = (), bundle: str | os.PathLike[str] | None = None
) -> dict[str, float | int]:
    """Write the weights to ``out``, and give the figures of a cross-validation that holds out whole names."""
    with GeoReasoner(bundle) as geo:
        return fit_and_write(list(labelled_names(geo._engine.asker().linker, geo._engine.knowledge(), questions)), out)


def fit_and_write(names: Sequence[LabelledName], out: Path) -> dict[str, float | int]:
    if len({name.key for name in names}) < FOLDS:
        raise InputError("The bundle holds too few of the labelled names to fit on; run `geosdk setup`.")
    figures = cross_validate(names)
    weights = {feature: round(weight, 3) for feature, weight in fit(names).items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps({"held_out": figures, "weights": weights}, indent=1) + "\n", encoding="utf-8")
    return figures


def labelled_names(linker: Linker, knowledge: KnowledgeBase, questions: Sequence[Path]) -> Iterator[LabelledName]:
    """A label is passed over if the linker does not find its name, or the bundle lacks its meaning."""
    finder = PlaceFinder(knowledge)
    texts = {row.id: row.question for path in questions for row in read_questions(path)}
    public = [{**row, "question": texts[row["id"]]} for row in _rows(LABELS) if row["id"] in texts]
    for row in [*_rows(EXAMPLES), *public]:
        question, key = row["question"], name_key(row["name"])
        position = to_position(row["at"]) if row.get("at") else None
        country = surroundings(knowledge, position).country if position else None
        earlier = next(iter(finder.places(row["earlier"], None)), None) if row.get("earlier") else None
        here = Whereabouts(position, country.iri if country else None, earlier)
        choices = linker.choices(Sentence(question, find_spans(question)), here)
        for choice in [choice for choice in choices if name_key(choice.clues.written) == key][:1]:
            matches = list({match.thing.iri: match for match in reversed(choice.span.matches)}.values())
            options = [features(match, choice.clues, cities_among(matches)) for match in matches]
            fitting = [at for at, match in enumerate(matches) if _is_meant(knowledge, match, row["meaning"])]
            if fitting or (matches and row["meaning"] == NOT_HELD):
                # Of several that the label fits, the one at hand or else the best known.
                right = max(fitting, key=lambda at: _obviousness(options[at]), default=len(options))
                yield LabelledName(question, key, [*options, unknown_features(choice.clues, len(matches))], right)


def fit(names: Sequence[LabelledName]) -> dict[str, float]:
    columns = sorted({feature for name in names for option in name.options for feature in option})
    tables = [_table(name, columns) for name in names]
    weights = np.zeros(len(columns))

    def loss(weights: Vector) -> float:
        chances = [_shares(table, weights)[name.right] for name, table in zip(names, tables, strict=True)]
        return float(weights @ weights / PRIOR_VARIANCE / 2 - np.log(np.maximum(chances, 1e-300)).sum())

    for _ in range(MAX_STEPS):
        gradient, hessian = weights / PRIOR_VARIANCE, np.eye(len(columns)) / PRIOR_VARIANCE
        for name, table in zip(names, tables, strict=True):
            shares = _shares(table, weights)
            centred = table - shares @ table
            gradient -= centred[name.right]
            hessian += centred.T @ (centred * shares[:, None])
        step, before = np.linalg.solve(hessian, gradient), loss(weights)
        if gradient @ step < 1e-6:
            break
        while loss(weights - step) > before:
            step /= 2
        weights = weights - step
    return dict(zip(columns, map(float, weights), strict=True))


def cross_validate(names: Sequence[LabelledName]) -> dict[str, float | int]:
    """Of the names with a choice between held meanings: the share that is right, beside that of prominence alone."""
    right, by_prominence, sure = [], [], []
    for fold in range(FOLDS):
        held_out = [name for name in names if zlib.crc32(name.key.encode()) % FOLDS == fold]
        weights = fit([name for name in names if zlib.crc32(name.key.encode()) % FOLDS != fold])
        for name in held_out:
            shares = _shares(_table(name, list(weights)), np.array(list(weights.values())))[:-1]
            is_right = int(shares.argmax()) == name.right
            sure += [is_right] * bool(shares.max() >= 0.9)
            if len(shares) > 1 and name.right < len(shares):
                right.append(is_right)
                by_prominence.append(int(np.argmax([row["prominence"] for row in name.options[:-1]])) == name.right)
    return {
        "names": len(names),
        "ambiguous": len(right),
        "right": round(float(np.mean(right)), 3),
        "right_by_prominence": round(float(np.mean(by_prominence)), 3),
        "sure": len(sure),
        "right_when_sure": round(float(np.mean(sure)), 3),
    }


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as rows:
        return list(csv.DictReader(rows))


def _is_meant(knowledge: KnowledgeBase, match: NameMatch, meaning: str) -> bool:
    thing, (mask, _, region) = match.thing, meaning.partition(" in ")
    regions = knowledge.gazetteer.things([*thing.countries, *filter(None, [thing.state])])
    is_there = not region or any(region == other.name for other in regions)
    return is_there and mask == ("county" if group_of(thing) is Group.COUNTY else mask_of_name(match))


def _obviousness(option: Features) -> float:
    return option["prominence"] + option["has_title"] + option.get("in_town", 0) + option.get("in_reach", 0)


def _table(name: LabelledName, columns: Sequence[str]) -> Vector:
    return np.array([[option.get(column, 0.0) for column in columns] for option in name.options], dtype=np.float64)


def _shares(table: Vector, weights: Vector) -> Vector:
    scores = table @ weights
    shares: Vector = np.exp(scores - scores.max())
    return shares / float(shares.sum())
