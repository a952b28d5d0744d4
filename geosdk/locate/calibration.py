"""The fitted maps from raw evidence to probabilities that come true as often as they say."""

import math
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

CALIBRATION_FILE = "calibration.json"
# A few thousand fitting photos say nothing of odds longer than this.
MIN_PROBABILITY = 1e-3
# A landmark is named from this chance that it is the one shown.
MIN_SHOWN = 0.7


class Logistic(BaseModel):
    model_config = ConfigDict(frozen=True)

    weights: tuple[float, ...]
    bias: float

    def __call__(self, features: Sequence[float]) -> float:
        return (1 + math.tanh(self._score(features) / 2)) / 2

    def odds(self, features: Sequence[float]) -> float:
        return min(math.exp(self._score(features)), 1 / MIN_PROBABILITY)

    def _score(self, features: Sequence[float]) -> float:
        return self.bias + sum(w * x for w, x in zip(self.weights, features, strict=True))


# For a locator that was reset, or fitted by geosdk 0.1. It reads only margins, which carry over between encoders.
UNFITTED_SHOWN = Logistic(weights=(0.22, 0.26, 0.27, 0.29, 0.0, 0.0, -0.23, 0.08), bias=-2.5)


class Calibration(BaseModel):
    """Written by ``geosdk train locator``. ``radius_share`` of the belief holds the truth 8 times in 10."""

    model_config = ConfigDict(frozen=True)

    country: Logistic
    state: Logistic
    city: Logistic
    shown: Logistic = UNFITTED_SHOWN
    thing: Logistic
    graphic: Logistic
    radius_share: float

    def no_place(self, features: Sequence[float]) -> float:
        """A graphic is judged without the named places: the encoder reads, so a page on Rome matches Rome."""
        return max(self.thing(features), self.graphic(features[:-2]))


def logit(probability: float) -> float:
    bounded = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
    return math.log(bounded / (1 - bounded))
