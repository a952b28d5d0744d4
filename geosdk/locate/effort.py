"""Which stages a call may run, and the time that they took."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stages:
    """The ``steps`` that may follow the scene. If ``adaptive``, they are left out once the country is sure.

    ``fast`` lets the encoder merge patches in the views, as it always does in crops. The weights are fitted so.
    """

    steps: Collection[str] = ()
    adaptive: bool = False
    fast: bool = True


EFFORTS = {
    "fast": Stages(),
    "auto": Stages(("signs", "clues", "knowledge", "patches", "vlm"), adaptive=True),
    "thorough": Stages(("signs", "clues", "detector", "knowledge", "patches", "vlm"), fast=False),
}
ABLATION = {
    "scene": Stages(),
    "+signs": Stages(("signs",)),
    "+clues": Stages(("signs", "clues")),
    "+knowledge": Stages(("signs", "clues", "knowledge")),
    "+detector": Stages(("signs", "clues", "detector", "knowledge")),
    "+vlm": Stages(EFFORTS["thorough"].steps),
}


@dataclass
class Stopwatch:
    """Milliseconds by stage."""

    stages: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def time(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.stages[stage] = round(self.stages.get(stage, 0) + (time.perf_counter() - start) * 1000, 1)
