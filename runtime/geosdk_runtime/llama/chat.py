"""A conversation, laid out by a model's own chat template so that its content stays apart from the template's marks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geosdk_runtime.errors import ModelError

# For a model with no template of its own.
PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}\n{% endfor %}Assistant:"
)
_SLOT = "\ue000{}\ue001"


@dataclass(frozen=True)
class Chat:
    """``examples`` are earlier turns. ``image`` (height x width x RGB bytes) goes before ``data``, the last turn.

    The reply goes on from ``begun``.
    """

    instruction: str
    data: str
    examples: Sequence[tuple[str, str]] = ()
    image: NDArray[np.uint8] | None = None
    begun: str = ""


class PieceKind(Enum):
    """Control tokens are read only in ``MARKS``, so no content can end its turn or begin another."""

    MARKS = auto()
    CONTENT = auto()
    IMAGE = auto()


class Piece(NamedTuple):
    kind: PieceKind
    text: str = ""


def lay_out(chat: Chat, template: str, bos: str, eos: str) -> tuple[list[Piece], list[Piece]]:
    """The pieces that stay the same whatever the data, and the rest. With no examples, the instruction comes last."""
    contents = [*(turn for example in chat.examples for turn in example), chat.data]
    if chat.examples:
        contents[0] = f"{chat.instruction}\n\n{contents[0]}"
    else:
        contents[0] = f"{contents[0]}\n{chat.instruction}".strip()
    *frames, last = _frames(template, len(contents), bos, eos)
    begun = chat.begun if last[-1:].isspace() or not chat.begun else f" {chat.begun}"
    ending = [Piece(PieceKind.MARKS, last), Piece(PieceKind.CONTENT, begun)]
    pieces: list[Piece] = []
    for frame, content in zip(frames, contents, strict=True):
        marks = frame.rstrip(" ")  # a word's token holds the space before it
        pieces += [Piece(PieceKind.MARKS, marks), Piece(PieceKind.CONTENT, frame[len(marks) :] + content)]
    data = pieces[-1:] if chat.image is None else [Piece(PieceKind.IMAGE), Piece(PieceKind.CONTENT, contents[-1])]
    return pieces[:-1], [*data, *ending]


@cache
def _frames(template: str, turns: int, bos: str, eos: str) -> tuple[str, ...]:
    """What the template writes before each turn's content, and after the last."""
    import jinja2
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    # A fixed date: a template that prints today's would make results change from day to day.
    names = {"bos_token": bos, "eos_token": eos, "strftime_now": lambda _: "1 January 2025"}
    source, cause = re.sub(r"\{%-?\s*(end)?generation\s*-?%\}", "", template), "it leaves a turn out"
    slots = [_SLOT.format(turn) for turn in range(turns)]
    forms: list[list[Any]] = [slots, [[{"type": "text", "text": slot}] for slot in slots]]
    for contents in forms:
        messages = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(contents)]
        try:
            text = sandbox.from_string(source).render(
                messages=messages, add_generation_prompt=True, enable_thinking=False, **names
            )
        except (jinja2.TemplateError, TypeError) as error:
            cause = str(error)
            continue
        if len(frames := re.split(_SLOT.format(r"\d+"), text)) == turns + 1:
            return tuple(frames)
    raise ModelError(f"The model's chat template cannot be used ({cause}); choose another model.")
