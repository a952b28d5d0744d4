"""Measuring what a vision-language model's vote is worth, beside all the other evidence."""

import json
import random
from collections.abc import Sequence, Sized
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from geosdk.errors import InputError, PhotoError
from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position, unit_vectors
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.belief import Belief, closeness
from geosdk.locate.effort import ABLATION, Stopwatch
from geosdk.locate.evidence import VlmPrediction, Vote
from geosdk.locate.pipeline import Pipeline
from geosdk.locate.views import cut_views, read_views
from geosdk.locate.vlm import Vlm
from geosdk.setup.bundle import Bundle
from geosdk_runtime.llama.model import MODEL_FILE, PROJECTOR_FILE, LanguageModel
from geosdk_runtime.onnx.session import Compute

# The votes of the public models that have been measured, as `geosdk export vlm --fit` wrote them.
MEASURED_VOTES = Path(__file__).with_name("votes.json")
MIN_PHOTOS = 30
WEIGHTS = np.linspace(0, 0.95, 96)
RIGHT_KM = 200.0
# The weight is the least whose log-likelihood is this near the best: the low end of one standard error.
MARGIN = 0.5
STRAY = 1e-4


@dataclass(frozen=True)
class VoteSample:
    """What was believed without the model, what it said, and the truth."""

    belief: Belief
    prior: Belief
    opinion: VlmPrediction
    position: Position
    country: str

    def log_likelihood(self, vote: Vote) -> float:
        belief = self.belief.updated(replace(self.opinion, vote=vote).log_likelihoods(self.prior))
        near = closeness(belief.places.km_from(unit_vectors(*self.position)), RIGHT_KM)
        masses = [belief.by_country().get(self.country, 0), float(near @ belief.probabilities)]
        return float(np.log(np.add(masses, STRAY)).mean())


def vote_for(
    folder: Path, name: str, bundle: Bundle, data: Sequence[Path], limit: int | None, compute: Compute
) -> tuple[Vote, str]:
    """The vote of the model in ``folder``, and a sentence on it."""
    if data:
        with closing(LanguageModel(folder / MODEL_FILE, compute, folder / PROJECTOR_FILE)) as model:
            vote = fit_vote(_trials(model, bundle, data, limit, compute))
    elif known := json.loads(MEASURED_VOTES.read_bytes()).get(name.partition("@")[0]):
        vote = Vote(**known)
    else:
        return Vote(), "Its vote is unmeasured, so it moves no result; give --fit a folder of labelled photos."
    right = f"On {vote.photos} photos it named the right country for {vote.right}"
    return vote, f"{right}, and its vote weighs {vote.country:g} for the country and {vote.town:g} for the town."


def fit_vote(trials: Sequence[VoteSample]) -> Vote:
    vote = Vote(photos=len(trials), right=sum(trial.opinion.place.country_code == trial.country for trial in trials))
    for level in ("country", "town"):
        tried = [vote.model_copy(update={level: round(float(weight), 2)}) for weight in WEIGHTS]
        scores = np.array([sum(trial.log_likelihood(option) for trial in trials) for option in tried])
        vote = tried[int(np.argmax(scores >= scores.max() - MARGIN))]
    return vote


def _trials(
    model: LanguageModel, bundle: Bundle, data: Sequence[Path], limit: int | None, compute: Compute
) -> list[VoteSample]:
    photos = [(photo.path, photo.position) for folder in data for photo in read_photo_set(folder) if photo.position]
    random.Random(0).shuffle(photos)
    _check_enough(photos[:limit])
    trials = []
    with closing(bundle.open()) as opened, closing(KnowledgeBase(opened.part("knowledge"))) as knowledge:
        cascade, vlm = Pipeline.load(opened, knowledge, compute), Vlm(lambda: model, Vote(), knowledge)
        for path, position in tqdm(photos[:limit], "Measuring its vote", unit=" photos", disable=None):
            try:
                judged = cascade.run(cut_views(read_views(path)), ABLATION["+detector"], Stopwatch())
            except PhotoError:
                continue
            if judged.shows_place and (opinion := vlm.opinion(judged.seen)):
                country = place_of(knowledge, surroundings(knowledge, position)).country_code or ""
                trials.append(
                    VoteSample(judged.weighed.unpinned, judged.weighed.scene_scores.prior, opinion, position, country)
                )
    _check_enough(trials)
    return trials


def _check_enough(photos: Sized) -> None:
    if len(photos) < MIN_PHOTOS:
        raise InputError(f"A vote cannot be measured on {len(photos)} photos of places; give {MIN_PHOTOS} or more.")
