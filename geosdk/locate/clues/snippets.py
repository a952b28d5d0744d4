"""The clue vocabulary and GeoKnowledge, as text embeddings: a crop is named by one and retrieves from the other."""

import csv
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from geosdk.locate.scene.prototypes import BACKDROP_KINDS, Content, Int8Rows

LOOKS_FILE = "looks.csv"
LOOK_VECTORS_FILE = "looks.safetensors"
RETRIEVED = 3
# In the encoder's own scale. Of the crops that fit a snippet best by less, about half show only a look-alike.
MIN_OVER_LOOKS = 2.0
MIN_OVER_BACKDROPS = 5.0


@dataclass(frozen=True)
class Look:
    """A word of the vocabulary; or, with a ``snippet`` and its ``countries``, a piece of knowledge."""

    kind: str
    label: str
    snippet: str = ""
    countries: str = ""


@dataclass(frozen=True)
class GeoKnowledge:
    looks: list[Look]
    embeddings: Int8Rows

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        return self.embeddings.floats()

    def name(self, crop: NDArray[np.float32]) -> Look:
        words = np.flatnonzero(~self._has_snippet)
        return self.looks[int(words[np.argmax(self.vectors[words] @ crop)])]

    def retrieve(self, query: NDArray[np.float32]) -> list[tuple[Look, float]]:
        """The best snippets with their cosines (SightSense, equation 7).

        ``query`` is a crop less the average photo, or the same few snippets would match everything.
        """
        cosines = np.where(self._has_snippet, self.vectors @ query / np.linalg.norm(query), -1)
        return [(self.looks[row], float(cosines[row])) for row in np.argsort(-cosines, kind="stable")[:RETRIEVED]]

    def distinctive(self, snippet: str) -> NDArray[np.float32]:
        """What sets a snippet's look apart from the others."""
        return np.asarray(self.vectors[self._rows[snippet]] - self.vectors.mean(axis=0))

    def shows(self, crop: Content, snippet: str) -> bool:
        """Whether a crop fits the snippet's description clearly better than any other, or any plain one."""
        cosines, row = self.vectors @ crop.vector, self._rows[snippet]
        rivals = np.delete(cosines, row).max(), crop.cosines[crop.best(*BACKDROP_KINDS)[0]]
        over_looks, over_backdrops = crop.prototypes.scale * (cosines[row] - np.array(rivals))
        return bool(over_looks >= MIN_OVER_LOOKS and over_backdrops >= MIN_OVER_BACKDROPS)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {look.snippet: row for row, look in enumerate(self.looks)}

    @cached_property
    def _has_snippet(self) -> NDArray[np.bool_]:
        return np.array([bool(look.snippet) for look in self.looks])

    @classmethod
    def load(cls, folder: Path) -> Self:
        with (folder / LOOKS_FILE).open(encoding="utf-8", newline="") as file:
            looks = [Look(**row) for row in csv.DictReader(file)]
        return cls(looks, Int8Rows.load(folder / LOOK_VECTORS_FILE))

    def save(self, folder: Path) -> None:
        with (folder / LOOKS_FILE).open("w", encoding="utf-8", newline="") as file:
            header = [field.name for field in fields(Look)]
            csv.writer(file, lineterminator="\n").writerows([header, *map(astuple, self.looks)])
        self.embeddings.save(folder / LOOK_VECTORS_FILE)
