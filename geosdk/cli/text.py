"""Results as a person reads them in a terminal. All that comes from outside goes through ``Pen``."""

import os
import re
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import typer

from geosdk import _display as display

if TYPE_CHECKING:
    from pydantic import BaseModel

    from geosdk.results import Answer, Branch, Fact, Location, Step

FACTS_SHOWN = 3
CANDIDATES_SHOWN = 3
_GOOD, _DOUBT = "green", "yellow"


@dataclass(frozen=True)
class Pen:
    in_colour: bool = False

    def __call__(self, text: object, colour: str | None = None, **style: Any) -> str:
        safe = display.harmless(text)
        return typer.style(safe, fg=colour, **style) if self.in_colour and (colour or style) else safe


PLAIN = Pen()


def stdout_pen() -> Pen:
    """Windows' old console would print the codes, and sets neither variable."""
    terminal = os.environ.get("TERM", "") if os.name != "nt" else os.environ.get("WT_SESSION", "dumb")
    return Pen(sys.stdout.isatty() and terminal != "dumb" and not os.environ.get("NO_COLOR"))


def json_line(result: "BaseModel") -> str:
    """JSON escapes only the first 32 control codes, and a terminal obeys the others too."""
    return re.sub("[\x7f-\x9f]", lambda code: f"\\u{ord(code[0]):04x}", result.model_dump_json())


def location(found: "Location", pen: Pen = PLAIN) -> str:
    lines = [_headline(found, pen)]
    if found.lat is not None:
        lines.append(f"  {found.lat:.4f}, {found.lon:.4f}, within {found.radius_km or 0:,g} km")
    lines += [f"  {pen(found.explanation)}", *_votes(found, pen)]
    if found.is_estimate and found.status != "no_place":
        shown = found.candidates[:CANDIDATES_SHOWN]
        lines += [f"  {pen(f'{candidate.probability:4.0%}', 'cyan')}  {pen(candidate.place)}" for candidate in shown]
    return "\n".join(lines)


def answer(given: "Answer", pen: Pen = PLAIN, *, in_full: bool = False) -> str:
    is_answered = given.status == "answered"
    lines = [pen(given.text, None if is_answered else _DOUBT, bold=True), ""]
    if given.location:
        lines += [f"Place: {_headline(given.location, pen)}", *_votes(given.location, pen)]
    for number, step in enumerate(given.steps, 1):
        lines.append(f"{pen(f'{number}.', 'cyan')} {pen(step.question, bold=True)}")
        lines += [f"   {line}" if line else "" for line in _step(step, pen, in_full)]
    for branch in given.branches if in_full else ():
        lines += _branch(branch, pen)
    if is_answered:
        return "\n".join([*lines, f"Confidence: {pen(f'{given.confidence:.0%}', _GOOD)}"])
    return "\n".join([*lines, f"Reason: {pen(given.reason, _DOUBT)}"])


def _headline(found: "Location", pen: Pen) -> str:
    where = pen(display.where(found), _GOOD if found.status == "located" else _DOUBT, bold=True)
    return where if found.status == "no_place" else f"{where} ({display.how(found)})"


def _votes(found: "Location", pen: Pen) -> list[str]:
    return [
        f"  {pen(display.VLM_VOTE.capitalize(), _DOUBT)}: {pen(clue.label)}"
        + (pen(f' ("{clue.snippet}")', dim=True) if clue.snippet else "")
        for clue in found.clues
        if clue.kind == "vlm"
    ]


def _step(step: "Step", pen: Pen, in_full: bool) -> list[str]:
    if in_full:
        return [*(pen(line, dim=True) for line in step.sparql.splitlines()), *(_fact(fact, pen) for fact in step.facts)]
    leading = display.leading_facts(step)
    lines = [_fact(fact, pen) for fact in leading[:FACTS_SHOWN]]
    if len(leading) > FACTS_SHOWN:
        lines.append(pen(f"- and {len(leading) - FACTS_SHOWN} more", dim=True))
    return lines or [pen(step.result)]


def _fact(fact: "Fact", pen: Pen) -> str:
    if display.is_unverified(fact):
        return f"? {pen(display.stated(fact))}  {pen(f'[{display.UNVERIFIED}]', _DOUBT)}"
    source = f"[{fact.source.rpartition(':')[2]}]"
    if fact.kept:
        return f"- {pen(display.stated(fact))}  {pen(source, dim=True)}"
    return pen(f"x {display.stated(fact)}  {source}", dim=True)


def _branch(branch: "Branch", pen: Pen) -> list[str]:
    fork = f"after step {branch.after_step}" if branch.after_step else "from the start"
    heading = f"Another branch {fork} ({branch.probability:.0%} likely, {display.OUTCOMES[branch.outcome]}):"
    steps = [f"   {step.question} {step.result}".rstrip() for step in branch.steps]
    return [pen(line, dim=True) for line in (heading, *steps, f"   {branch.why}")]
