"""Explanations, in SightSense's form: ``PLACE {COUNTRY, STATE, CITY, STREET}. EXPLANATION.``"""

from collections.abc import Sequence

import numpy as np

from geosdk.locate.area import Area
from geosdk.locate.belief import NO_PROTOTYPE, Belief
from geosdk.locate.scene.prototypes import NO_PLACE_KINDS, Content, Prototypes
from geosdk.locate.scene.scoring import SceneScores
from geosdk.locate.views import WHOLE
from geosdk.results import Box, Candidate, Place, VisualClue

MAX_CITED = 3
# A place is cited if it holds this much of its country's belief, and the scene multiplied its odds by this.
CITED_SHARE = 0.08
CITED_LIFT = 3.0
# A country's own prototype is cited if it is among this many that match best.
CITED_RANK = 3
NOTED_PORTABLE = 0.5


def explain(place: Place, *sentences: str) -> str:
    levels = (place.country, place.state, place.city, place.street)
    heading = f"PLACE {{{', '.join((level or 'unknown').replace(',', '') for level in levels)}}}."
    return " ".join([heading, *filter(None, sentences)])


def of_no_place(view: Content) -> str:
    label = view.prototypes.names[view.best(*NO_PLACE_KINDS)[0]]
    return f"The photo shows no recognisable place: it is nearer to “{label}”."


def of_area(area: Area | None) -> str:
    return f"Only places within {area.radius_km:,g} km of {area.centre} were considered." if area else ""


def of_clue(clue: VisualClue) -> str:
    if clue.kind == "reference":
        return f"It is like your reference photo of {clue.label}."
    if clue.kind == "vlm":
        words = f", in its own unchecked words: “{clue.snippet}”" if clue.snippet else "."
        return f"The vision-language model names {clue.label}{words}"
    if clue.snippet and clue.snippet.startswith(f"“{clue.label}”"):
        return f"The sign {clue.snippet}"
    return f"{_where(clue.box or WHOLE)} resembles {clue.label}. {clue.snippet}"


def of_scene(
    scene_scores: SceneScores, belief: Belief, best: int, country: str | None, prototypes: Prototypes, *, alone: bool
) -> str:
    """The prototypes that drew ``belief``, the final one, to the best place's country."""
    lift = scene_scores.belief.probabilities / scene_scores.prior.probabilities
    raised = scene_scores.belief.places.prototypes[lift >= CITED_LIFT]
    rows = belief.places.prototypes
    shares = belief.probabilities * (belief.places.countries == belief.places.countries[best])
    is_cited = (rows != NO_PROTOTYPE) & np.isin(rows, raised) & (shares >= CITED_SHARE * shares.sum())
    cited = rows[is_cited][np.argsort(-shares[is_cited], kind="stable")]
    names = list(dict.fromkeys(prototypes.names[row] for row in cited))[:MAX_CITED]
    countries = prototypes.rows("country")
    leading = countries[np.argsort(-scene_scores.matches[countries])[:CITED_RANK]]
    if country in (prototypes.names[row] for row in leading) and country not in names:
        names.append(f"{country} in general")
    if names:
        return f"The scene matches {_listed(names, 'and')}."
    return "No one place stands out: this rests on faint matches and on where photos are often taken." if alone else ""


def of_portable(scene_scores: SceneScores) -> str:
    if scene_scores.portable < NOTED_PORTABLE:
        return ""
    return "It shows food or a custom, whose home says little about where the photo was taken."


def of_doubt(candidates: Sequence[Candidate]) -> str:
    shares: dict[str, float] = {}
    for candidate in candidates:
        name = candidate.place.country or candidate.place.sea or "open sea"
        shares[name] = shares.get(name, 0) + candidate.probability
    guesses = [f"{name} ({share:.0%})" for name, share in list(shares.items())[:MAX_CITED]]
    return f"That is too little to name the country: it may be {_listed(guesses, 'or')}."


def _where(box: Box) -> str:
    if box == WHOLE:
        return "The view"
    left, top, right, bottom = box
    across = ("left", "", "right")[(left + right > 0.8) + (left + right > 1.2)]
    down = ("top", "", "bottom")[(top + bottom > 0.7) + (top + bottom > 1.3)]
    return f"A detail at the {f'{down} {across}'.strip() or 'centre'}"


def _listed(items: Sequence[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]
