"""The bundled prototypes (text embeddings tied to entities of the graph), and what they say a photo shows."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from geosdk.locate.scene.stamps import UNSTAMPED, VECTORS_FILE, origin_of
from geosdk.storage.manifest import Manifest

ENTITIES_FILE = "entities.csv"
INT8_LIMIT = 127
BACKDROP_KINDS = ("road", "scene", "thing", "graphic", "food")
SUBJECT_KINDS = ("landmark", "dish", "festival")
NO_PLACE_KINDS = ("thing", "graphic")
BEST_FEW = 5
# So many rows are widened at a time, which stay in the processor's cache.
WIDENED_ROWS = 128


@dataclass(frozen=True)
class Int8Rows:
    """Vectors in int8: centred, with a step for each dimension, as a few dimensions are far wider than the rest."""

    codes: NDArray[np.int8]
    step: NDArray[np.float32]
    centre: NDArray[np.float32]

    @classmethod
    def of(cls, vectors: NDArray[np.float32]) -> Self:
        centre = vectors.mean(axis=0)
        step = np.abs(vectors - centre).max(axis=0, initial=1e-12) / np.float32(INT8_LIMIT)
        return cls(np.round((vectors - centre) / step).astype(np.int8), step, centre)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path, origin: dict[str, str] | None = None) -> None:
        save_file(vars(self), path, origin)

    def floats(self) -> NDArray[np.float32]:
        return np.asarray(self.codes * self.step + self.centre)

    def __matmul__(self, columns: NDArray[np.float32]) -> NDArray[np.float32]:
        """As ``floats() @ columns``, in a quarter of the memory."""
        stepped, starts = (columns.T * self.step).T, range(0, len(self.codes), WIDENED_ROWS)
        products = [self.codes[start : start + WIDENED_ROWS].astype(np.float32) @ stepped for start in starts]
        return np.asarray(np.concatenate(products) + self.centre @ columns)


@dataclass(frozen=True)
class Prototypes:
    """One row each. Backdrops (``road``, ``scene``, ``thing``, ``graphic``, ``food``) have no IRI.

    ``encoder`` is the source of the model that embedded them, and ``scale`` is its own.
    """

    kinds: NDArray[np.str_]
    iris: list[str]
    names: list[str]
    embeddings: Int8Rows
    scale: float
    encoder: str

    def rows(self, *kinds: str) -> NDArray[np.intp]:
        return np.concatenate([self._rows_by_kind[kind] for kind in kinds])

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """The embeddings as floats, which only training needs."""
        return self.embeddings.floats()

    @cached_property
    def _rows_by_kind(self) -> dict[str, NDArray[np.intp]]:
        return {kind: np.flatnonzero(self.kinds == kind) for kind in set(self.kinds.tolist())}

    @classmethod
    def load(cls, folder: Path) -> Self:
        with (folder / ENTITIES_FILE).open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file)
        kinds, iris, names = zip(*rows, strict=True)
        origin, vectors = origin_of(folder / VECTORS_FILE) or UNSTAMPED, Int8Rows.load(folder / VECTORS_FILE)
        return cls(np.array(kinds), list(iris), list(names), vectors, float(origin["scale"]), origin["encoder"])

    def save(self, folder: Path) -> None:
        with (folder / ENTITIES_FILE).open("w", encoding="utf-8", newline="") as file:
            rows = zip(self.kinds, self.iris, self.names, strict=True)
            csv.writer(file, lineterminator="\n").writerows([("kind", "iri", "name"), *rows])
        self.embeddings.save(folder / VECTORS_FILE, {"encoder": self.encoder, "scale": repr(self.scale)})


def embedded_by(encoder: str) -> str:
    """How the manifest's source of the prototypes begins."""
    return f"text embeddings by {encoder},"


def are_paired(manifest: Manifest) -> bool:
    """False if a bundle has prototypes that another model than its encoder embedded."""
    encoder, prototypes = manifest.parts.get("encoder"), manifest.parts.get("prototypes")
    return not encoder or not prototypes or prototypes.source.startswith(embedded_by(encoder.source))


class Content:
    """One view against every prototype. ``shares`` divides it among the subjects and the backdrops."""

    def __init__(self, vector: NDArray[np.float32], prototypes: Prototypes) -> None:
        self.vector = vector
        self.prototypes = prototypes
        self.cosines: NDArray[np.float32] = prototypes.embeddings @ vector
        rows = prototypes.rows(*SUBJECT_KINDS, *BACKDROP_KINDS)
        self.shares = np.zeros(len(self.cosines))
        self.shares[rows] = np.exp(prototypes.scale * (self.cosines[rows] - self.cosines[rows].max()))
        self.shares /= self.shares.sum()

    def best(self, *kinds: str, count: int = 1) -> list[int]:
        """The rows of the nearest prototypes of these kinds, best first."""
        rows = self.prototypes.rows(*kinds)
        return [int(row) for row in rows[np.argsort(-self.cosines[rows], kind="stable")[:count]]]

    def share(self, *kinds: str) -> float:
        return float(self.shares[self.prototypes.rows(*kinds)].sum())

    def portable(self, placed: NDArray[np.int64]) -> float:
        """The share of food, and of the festivals that are not among the ``placed`` prototypes."""
        festivals = self.prototypes.rows("festival")
        return self.share("dish", "food") + float(self.shares[festivals[~np.isin(festivals, placed)]].sum())

    def no_place_features(self) -> list[float]:
        """How well it is described as a graphic, as a thing, as a scene, and as a named place.

        Each has two features: its best match, and the mean of its best few, which one lucky word cannot raise.
        """
        rivals = (("graphic",), ("thing",), ("road", "scene"), ("state", "town", "landmark"))
        scale = self.prototypes.scale
        matches = (scale * np.sort(self.cosines[self.prototypes.rows(*kinds)])[-BEST_FEW:] for kinds in rivals)
        return [float(feature) for best in matches for feature in (best[-1], best.mean())]
