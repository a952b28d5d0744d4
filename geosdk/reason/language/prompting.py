"""The bundle's language model, asked for one of the tasks in ``prompts.toml``."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal

from geosdk.storage.reader import Part
from geosdk_runtime.llama.chat import Chat
from geosdk_runtime.llama.model import MODEL_FILE, LanguageModel, TooLongError
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

Task = Literal["split", "passage", "correctness", "wording"]
# A good model is sure that an empty clue is bad, which is no leaning; only so much is corrected.
MAX_LEANING = 0.75


@cache
def _tasks() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "prompts.toml").read_text(encoding="utf-8"))


def chat_for(task: Task, data: str, begun: str = "") -> Chat:
    return Chat(_tasks()[task]["instruction"], data, _tasks()[task]["examples"], begun=begun)


def labelled(fields: Mapping[str, str]) -> str:
    """A line each, so that no value can pose as another field."""
    return "\n".join(f"{label}: {' '.join(text.split())}" for label, text in fields.items() if text)


class Prompter:
    """Safe to share between threads. The model is loaded when it is first needed."""

    def __init__(self, part: Part, compute: Compute) -> None:
        # llama.cpp ends the process on some kinds of damage.
        self._model = Once(lambda: LanguageModel(part.file(MODEL_FILE, always_hash=True), compute))

    def reply(self, task: Task, data: str, grammar: str, most_tokens: int, begun: str = "") -> str:
        """Empty if the data is too long for the model."""
        try:
            return self._model().reply(chat_for(task, data, begun), grammar, most_tokens)
        except TooLongError:
            return ""

    def correctness(self, question: str, clue: str, known: Sequence[str] = ()) -> float:
        """GeoVQA's figure 7, as the chance of a yes, less the model's leaning to a yes whatever it is asked."""
        try:
            yes = self._yes({"Known": "; ".join(known), "Question": question, "Clue": clue})
        except TooLongError:
            return 0.0
        return yes * (1 - self._leaning) / (yes * (1 - self._leaning) + (1 - yes) * self._leaning)

    @cached_property
    def _leaning(self) -> float:
        return min(max(self._yes({"Question": "N/A", "Clue": "N/A"}), 1 - MAX_LEANING), MAX_LEANING)

    def _yes(self, fields: Mapping[str, str]) -> float:
        return float(self._model().chances(chat_for("correctness", labelled(fields)), ("yes", "no"))[0])
