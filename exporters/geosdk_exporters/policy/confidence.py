"""Fitting the chance that an answer is right, on questions that training never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geosdk.evaluate.questions import Verdict
from geosdk.locate.calibration import Logistic
from geosdk.reason.answer.compose import compose
from geosdk.reason.answer.confidence import UNFITTED, features_of
from geosdk.reason.asker import MIN_UNDERSTOOD, Asker
from geosdk_exporters.locator.calibrate import fit_logistic
from geosdk_exporters.policy.labelled import Labelled

# With fewer right or wrong answers than this, a fit would be noise.
MIN_OF_EACH = 15


@dataclass(frozen=True)
class Trial:
    """The verdict on the best chain, were it given however doubtful. A dead end has no features."""

    verdict: Verdict
    features: Sequence[float] = ()

    def verdict_under(self, confidence: Logistic) -> Verdict:
        return self.verdict if self.features and confidence(self.features) >= MIN_UNDERSTOOD else "declined"


def try_question(asker: Asker, question: Labelled) -> Trial:
    pools = asker.search(question.text, question.mentions, question.setting)
    if not pools or pools[0][0].dead_end:
        return Trial("declined")
    verdict = question.verdict(compose(question.text, pools[0][0].links, 1.0))
    trial = Trial(verdict, features_of(pools[0]))
    question.setting.fetched.clear()
    return trial


def fit_confidence(trials: Sequence[Trial]) -> Logistic:
    answered = [trial for trial in trials if trial.features]
    outcomes = [trial.verdict == "right" for trial in answered]
    if min(sum(outcomes), len(outcomes) - sum(outcomes)) < MIN_OF_EACH:
        return UNFITTED
    features = np.array([trial.features for trial in answered])
    # More support must never lower the confidence, so a feature that the few wrong answers turn round is left out.
    while min((fitted := fit_logistic(features.tolist(), outcomes, [1.0] * len(answered))).weights) < 0:
        features[:, np.argmin(fitted.weights)] = 0
    return fitted
