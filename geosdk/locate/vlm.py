"""The vision-language model's stage (SightSense, section 4.5): its prompt, and a reply bound by a grammar."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.locate.clues.snippets import RETRIEVED
from geosdk.locate.evidence import VOTE_FILE, VlmPrediction, Vote
from geosdk.locate.observation import Observation
from geosdk.results import Place
from geosdk.storage.reader import Part
from geosdk_runtime.llama.chat import Chat
from geosdk_runtime.llama.grammar import one_of
from geosdk_runtime.llama.model import MODEL_FILE, PROJECTOR_FILE, LanguageModel
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

# All go on one sheet, the size of one SmolVLM tile: 64 tokens, where four tiled images take over 3,000.
SHEET_PX = 512
CROPS_HEIGHT_PX = 128
MAX_VIEWS = 4
LONGEST_SNIPPET = 200
INSTRUCTION = "Where was this photo taken? Answer as PLACE {country, state, city, street}, and then say why."
MAX_TOKENS = 96
_GRAMMAR = r"""
root ::= " "? "PLACE {" country ", " name ", " name ", " name "}. " [A-Z] [^.\x00-\x1f<>{}]{10,200} "."
name ::= "unknown" | [^a-z0-9 ,.\x00-\x1f<>{}] [^,\x00-\x1f<>{}]{1,39}
country ::= """
_REPLY = re.compile(r"PLACE \{([^,]+), ([^,]+), ([^,]+), ([^,}]+)\}\. ?(.*\.)?", re.S)


def build_prompt(seen: Observation) -> Chat:
    """Place names are painted over, as for the encoder: the signs have had their say, and a watermark has none."""
    best = sorted(seen.retrieved, key=lambda it: -it.match)[:RETRIEVED]
    matched = [(it.view, it.box) for it in best]
    crops = sorted(seen.crops, key=lambda it: ((it.view, it.box) not in matched, it.is_tile))[:RETRIEVED]
    scenes = [view.crop(hidden=seen.hidden_in(view)) for view in seen.views[:MAX_VIEWS]]
    details = [crop.view.crop(crop.box, seen.hidden_in(crop.view)) for crop in crops]
    return shown(scenes, details, [it.hint.clue.snippet or "" for it in best])


def shown(scenes: Sequence[Image.Image], details: Sequence[Image.Image], snippets: Sequence[str]) -> Chat:
    sheet = Image.new("RGB", (SHEET_PX, SHEET_PX))
    across = math.ceil(len(scenes) ** 0.5)
    width, height = SHEET_PX // across, (SHEET_PX - CROPS_HEIGHT_PX * bool(details)) // math.ceil(len(scenes) / across)
    for index, scene in enumerate(scenes):
        sheet.paste(scene.resize((width, height)), (index % across * width, index // across * height))
    for index, detail in enumerate(details):
        width = SHEET_PX // len(details)
        sheet.paste(ImageOps.fit(detail, (width, CROPS_HEIGHT_PX)), (index * width, SHEET_PX - CROPS_HEIGHT_PX))
    notes = " ".join(" ".join(snippet.split())[:LONGEST_SNIPPET] for snippet in snippets)
    return Chat(INSTRUCTION, f"Notes, which may not apply: {notes}" if notes else "", image=np.asarray(sheet))


class Vlm:
    """Safe to share between threads. ``load`` is called when an opinion is first needed."""

    def __init__(self, load: Callable[[], LanguageModel], vote: Vote, knowledge: KnowledgeBase) -> None:
        self.vote, self._model, self._knowledge = vote, Once(load), knowledge

    @classmethod
    def of(cls, part: Part, knowledge: KnowledgeBase, compute: Compute) -> Self:
        def load() -> LanguageModel:
            # llama.cpp ends the process on some kinds of damage.
            model, projector = (part.file(name, always_hash=True) for name in (MODEL_FILE, PROJECTOR_FILE))
            return LanguageModel(model, compute, projector)

        return cls(load, Vote.model_validate_json(part.file(VOTE_FILE).read_bytes()), knowledge)

    def opinion(self, seen: Observation) -> VlmPrediction | None:
        """``None`` if the model ran out of tokens before it had named a place."""
        if not (said := _REPLY.match(self.reply(build_prompt(seen)))):
            return None
        country, state, city, street = (None if name == "unknown" else name.strip() for name in said.groups()[:4])
        place = Place(
            country=country, country_code=self._countries[said[1]]["code"], state=state, city=city, street=street
        )
        return VlmPrediction(place, said[5] or "", self._town(city or "", said[1]), self.vote)

    def reply(self, chat: Chat) -> str:
        return self._model().reply(chat, _GRAMMAR + one_of(self._countries), MAX_TOKENS)

    def _town(self, name: str, country: str) -> Position | None:
        named = (match.thing for match in self._knowledge.gazetteer.named([name_key(name)]))
        inside = self._countries[country]["iri"]
        towns = [it for it in named if it.population and it.position and inside in it.countries]
        return max(towns, key=lambda town: town.population or 0).position if towns else None

    @cached_property
    def _countries(self) -> dict[str, dict[str, str]]:
        return countries_of(self._knowledge)


def countries_of(knowledge: KnowledgeBase) -> dict[str, dict[str, str]]:
    """Each country's ``iri`` and ``code``, by its name as a reply spells it."""
    things = knowledge.gazetteer.things(sorted(knowledge.country_codes))
    return {
        thing.name.replace(",", ""): {"iri": thing.iri, "code": knowledge.country_codes[thing.iri]}
        for thing in things
        if thing.name
    }
