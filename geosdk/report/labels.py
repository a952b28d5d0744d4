"""Names on a map, placed so that none covers another."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import shapely
import shapely.affinity

# For each style: a letter's width in its type, and how many such labels a map takes.
STYLES = {
    "stop": (7.4, 40),
    "entity": (7.4, 12),
    "country": (8.6, 14),
    "town": (6.0, 14),
    "sight": (6.0, 8),
    "road": (5.4, 24),
}
LINE_PX = 14
LONGEST_NAME = 32
# From a point to the name beside it.
_GAPS = {"stop": 11, "entity": 15, "town": 5}


@dataclass(frozen=True)
class Label:
    """A name at a point. Its text stands ``dx`` to one side or ``dy`` below, turned by ``angle`` degrees."""

    name: str
    x: float
    y: float
    style: str
    angle: float = 0
    dx: float = 0
    dy: float = 0

    @property
    def text(self) -> str:
        return self.name if len(self.name) <= LONGEST_NAME else f"{self.name[: LONGEST_NAME - 1]}…"

    @property
    def width(self) -> float:
        return sum(1 if letter < "\u2e80" else 2 for letter in self.text) * STYLES[self.style][0]

    @property
    def outline(self) -> Any:
        shift = self.dx and self.dx + math.copysign(self.width / 2, self.dx)
        x, y, half = self.x + shift, self.y + self.dy, self.width / 2 + 3
        return shapely.affinity.rotate(shapely.box(x - half, y - LINE_PX / 2, x + half, y + LINE_PX / 2), self.angle)


def placed(labels: Iterable[Label], taken: Iterable[Any], page: Any) -> list[Label]:
    """Those that fit on the page clear of what is ``taken``, the earlier ones first, and each name once."""
    full, counts, chosen = list(taken), Counter[str](), dict[str, Label]()
    for label in labels:
        if label.name in chosen or counts[label.style] >= STYLES[label.style][1]:
            continue
        for tried in _positions(label):
            outline = tried.outline
            if label.style == "town":
                outline = shapely.envelope(outline.union(shapely.Point(label.x, label.y)))
            if page.contains(outline) and not shapely.intersects(full, outline).any():
                chosen[label.name] = tried
                counts[label.style] += 1
                full.append(outline.buffer(6 if label.style == "town" else 1, 1))
                break
    return list(chosen.values())


def _positions(label: Label) -> Iterator[Label]:
    if gap := _GAPS.get(label.style):
        shifts = [(gap, 0), (-gap, 0), (0, gap + LINE_PX // 2), (0, -gap - LINE_PX // 2)]
    else:
        shifts = [(0, 0), (0, 24), (0, -24)] if label.style == "country" else [(0, 0)]
    return (replace(label, dx=dx, dy=dy) for dx, dy in shifts)
