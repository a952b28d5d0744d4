"""What the warm-up and PPO need of a policy, whichever network it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from geosdk_exporters.policy.examples import Example


@dataclass(frozen=True)
class Turns:
    """By example and symbol, where ``present``. ``states`` have a further axis, and are what the critic reads."""

    log_probabilities: Tensor
    entropies: Tensor
    states: Tensor
    present: Tensor
    is_likeliest: Tensor
    tagging_loss: Tensor | float = 0.0  # for each example, on average


class Learner(nn.Module, ABC):
    """``width`` is that of its states. A slow network takes a ``share`` of the usual examples in each batch."""

    width: int
    share = 1.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def some_of(self, count: int) -> int:
        return max(1, round(count * self.share))

    @abstractmethod
    def turns(self, examples: Sequence[Example]) -> Turns:
        """How it rates each symbol of each program, ``stop`` included, given those before."""

    @abstractmethod
    def draw(
        self, questions: Sequence[Example], *, copies: int = 1, temperature: float = 1.0, declines: bool = True
    ) -> list[list[Example]]:
        """Programs for each question, the likeliest first. One that runs out of arguments or steps is left out."""
