"""What the terminal and the report say alike about a result."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geosdk.results import Answer, Fact, Location, Step

LANGUAGE_MODEL = "language-model"
UNVERIFIED = "unverified: from the language model alone"
VLM_VOTE = "the vision-language model's vote"
NO_PLACE = "no place can be told from this photo"
OUTCOMES = {"agrees": "agrees", "outvoted": "outvoted", "pruned": "pruned", "dead_end": "dead end"}
_HOW = {
    "pixels": "from the pixels",
    "exif": "from the photo's GPS fix",
    "sidecar": "from the photo's sidecar file",
    "given": "as given",
    "trip": "from the trip",
}
# Control codes drive a terminal, bidirectional overrides reorder what follows, and surrogates cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: object) -> str:
    """Text from a sign, a file's name or a snapshot, on one line and with its control characters spelt out."""
    return _UNSAFE.sub(lambda found: " " if found[0] in "\t\n" else ascii(found[0])[1:-1], str(text))


def where(location: "Location") -> str:
    if location.status == "no_place":
        return NO_PLACE
    if location.status == "located":
        return str(location.place)
    return f"uncertain, perhaps {location.candidates[0].place}" if location.candidates else "uncertain"


def how(location: "Location") -> str:
    is_guess = location.is_estimate and location.status != "no_place"
    return _HOW[location.source] + (f", {location.confidence:.0%} sure of the country" if is_guess else "")


def is_unverified(fact: "Fact") -> bool:
    return fact.source == LANGUAGE_MODEL


def rests_on_language_model(answer: "Answer") -> bool:
    facts = (fact for step in answer.steps for fact in step.facts)
    return answer.status == "answered" and any(fact.kept and is_unverified(fact) for fact in facts)


def stated(fact: "Fact") -> str:
    return fact.text or " ".join(filter(None, (fact.subject, fact.predicate, fact.object)))


def leading_facts(step: "Step") -> "list[Fact]":
    """Those that the result rests on, and a language model's, which are shown even when they are not used."""
    return [fact for fact in step.facts if fact.kept or is_unverified(fact)]
