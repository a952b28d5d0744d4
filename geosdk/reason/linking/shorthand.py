"""Writing out the shorthand of text messages, which would pass for names and state codes."""

import re

_OF_THE_MOMENT = re.compile(r"\b(?:time|clock|date|day|open|closed|shut|dark|light|season)\b", re.I)
_OPENINGS = {"wb": "what about", "wbu": "what about", "hb": "how about", "n": "and", "nd": "and", "&": "and"}
_OPENING = re.compile(rf"^(?:{'|'.join(_OPENINGS)})(?= \w)", re.I)
_WHERE = re.compile(r"^were(?= (?:can|could|do|does|is|are|am|to)\b)", re.I)
# In lower case and with no article, it is the people who ask, unless it qualifies a noun: "to us border".
_US = re.compile(r"\b(near|from|to|around|by|beside|behind) us\b(?! (?:border|embassy|consulate|dollars?|states?|cit))")
# It is also the code of Rio Grande do Norte, so it needs a question about the moment.
_RIGHT_NOW = re.compile(r"(?<!,) rn\b")


def written_out(question: str) -> str:
    question = _WHERE.sub("where", _OPENING.sub(lambda match: _OPENINGS[match[0].lower()], question))
    question = _US.sub(r"\1 me", question)
    return _RIGHT_NOW.sub(" right now", question) if _OF_THE_MOMENT.search(question) else question
