"""The vision-language model's stage (SightSense, section 4.5): a place and an explanation, bound by a grammar."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Self

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.locate.exhibit import exhibit
from geosdk.locate.observation import Observation
from geosdk.locate.opinion import VOTE_FILE, Opinion, Vote
from geosdk.results import Place
from geosdk.storage.reader import Part
from geosdk_runtime.llama.chat import Chat
from geosdk_runtime.llama.grammar import one_of
from geosdk_runtime.llama.model import MODEL_FILE, PROJECTOR_FILE, LanguageModel
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

MOST_TOKENS = 96
_GRAMMAR = r"""
root ::= " "? "PLACE {" country ", " name ", " name ", " name "}. " [A-Z] [^.\x00-\x1f<>{}]{10,200} "."
name ::= "unknown" | [^a-z0-9 ,.\x00-\x1f<>{}] [^,\x00-\x1f<>{}]{1,39}
country ::= """
_REPLY = re.compile(r"PLACE \{([^,]+), ([^,]+), ([^,]+), ([^,}]+)\}\. ?(.*\.)?", re.S)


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

    def opinion(self, seen: Observation) -> Opinion | None:
        """``None`` if the model ran out of tokens before it had named a place."""
        if not (said := _REPLY.match(self.reply(exhibit(seen)))):
            return None
        country, state, city, street = (None if name == "unknown" else name.strip() for name in said.groups()[:4])
        place = Place(
            country=country, country_code=self._countries[said[1]]["code"], state=state, city=city, street=street
        )
        return Opinion(place, said[5] or "", self._town(city or "", said[1]), self.vote)

    def reply(self, chat: Chat) -> str:
        return self._model().reply(chat, _GRAMMAR + one_of(self._countries), MOST_TOKENS)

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
        it.name.replace(",", ""): {"iri": it.iri, "code": knowledge.country_codes[it.iri]} for it in things if it.name
    }
