"""Rows of a photo, its place and an explanation, as the model is shown them and should answer."""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from geosdk.errors import PhotoError
from geosdk.evaluate.photo_sets import LabelledPhoto, read_photo_set
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.effort import ABLATION, Stopwatch
from geosdk.locate.explanation import explain
from geosdk.locate.observation import Observation
from geosdk.locate.pipeline import Pipeline
from geosdk.locate.views import cut_views, read_views
from geosdk.locate.vlm import build_prompt, countries_of
from geosdk.results import Place
from geosdk.setup.bundle import Bundle
from geosdk_runtime.llama.chat import Chat
from geosdk_runtime.onnx.session import Compute


@dataclass(frozen=True)
class Row:
    group: str
    chat: Chat
    reply: str


def read_rows(data: Sequence[Path], bundle: Bundle, limit: int | None, seed: int, compute: Compute) -> Iterator[Row]:
    """Each photo goes through the stages before the model's. One that is unreadable or has no country is left out."""
    photos = [photo for folder in data for photo in read_photo_set(folder) if not photo.fault]
    random.Random(seed).shuffle(photos)
    with closing(bundle.open()) as opened, closing(KnowledgeBase(opened.part("knowledge"))) as knowledge:
        cascade = Pipeline.load(opened, knowledge, compute)
        names: dict[str | None, str] = {row["code"]: name for name, row in countries_of(knowledge).items()}
        for photo in tqdm(photos[:limit], "Reading photos", unit=" photos", disable=None):
            place = Place(country=names.get(photo.country), country_code=photo.country)
            place = place_of(knowledge, surroundings(knowledge, photo.position)) if photo.position else place
            place = place.model_copy(update=photo.names.model_dump(exclude_none=True))
            if not place.country:
                continue
            try:
                seen = cascade.run(cut_views(read_views(photo.path)), ABLATION["+detector"], Stopwatch()).seen
            except PhotoError:
                continue
            yield Row(photo.group, build_prompt(seen), explain(place, _explanation(photo, place, seen)))


def _explanation(photo: LabelledPhoto, place: Place, seen: Observation) -> str:
    """The row's own; else a retrieved snippet that is true of its country; else that the notes do not help."""
    if photo.reference:
        return " ".join(photo.reference.split())
    fitting = [it for it in seen.retrieved if place.country_code in it.hint.countries]
    if fitting and (snippet := max(fitting, key=lambda it: it.match).hint.clue.snippet):
        return snippet
    return f"The scene as a whole looks like {place.country}."
