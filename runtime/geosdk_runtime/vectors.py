"""Unit vectors on disk, searched by cosine: scanned while they are few, and through an HNSW graph when many.

The graph holds only the vectors' leading principal components, which makes it a third of the size and quicker to
walk. It draws up a shortlist, and the whole vectors, mapped from their file, rank that. Where hnswlib is not
installed, no graph is written or read, and every store is scanned.
"""

import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from geosdk_runtime.errors import ModelError

HNSW_M = 32
EF_CONSTRUCTION = 200
# Image queries lie far from text vectors, so the search must be much wider than the usual 64.
EF_SEARCH = 256
# Each stored element holds its links, their count and its label beside the vector.
_ELEMENT_OVERHEAD_BYTES = (2 * HNSW_M + 1) * 4 + 8
_ELEMENT_SIZE_OFFSET = 24
Vectors = NDArray[np.float32]

VECTORS_FILE, GRAPH_FILE, AXES_FILE = "vectors.npy", "graph.hnsw", "axes.safetensors"
# Below this a scan is about as quick as the graph, and misses nothing.
HNSW_MIN_VECTORS = 10_000
GRAPH_DIMENSIONS = 192
# Axes that were fitted to other photos lose what tells the new ones apart.
REFIT_AT_GROWTH = 1.25
_ROWS_A_STEP = 2_000


def has_hnswlib() -> bool:
    return find_spec("hnswlib") is not None


def _new_index(dimension: int) -> Any:
    import hnswlib

    return hnswlib.Index(space="ip", dim=dimension)


class VectorIndex:
    """A vector's id is its place in the order of adding. Safe to share between threads."""

    def __init__(self, index: Any) -> None:
        self._index = index
        self._index.set_ef(EF_SEARCH)  # loading resets it to 10
        self._lock = threading.Lock()

    @classmethod
    def build(cls, vectors: NDArray[np.float32], *, seed: int = 0) -> Self:
        """Index the rows of ``vectors``. One thread builds it, so that the result is reproducible."""
        index = _new_index(vectors.shape[1])
        index.init_index(max(len(vectors), 1), M=HNSW_M, ef_construction=EF_CONSTRUCTION, random_seed=seed)
        built = cls(index)
        built.extend(vectors)
        return built

    @classmethod
    def load(cls, path: Path, *, dimension: int) -> Self:
        """Open a saved index. hnswlib trusts the content, so check the file's hash first."""
        index = _new_index(dimension)
        try:
            with path.open("rb") as file:
                file.seek(_ELEMENT_SIZE_OFFSET)
                element_bytes = int.from_bytes(file.read(8), "little")
            if element_bytes != dimension * 4 + _ELEMENT_OVERHEAD_BYTES:
                raise ModelError(f"{path} is not an index of {dimension}-dimensional vectors; build it again.")
            index.load_index(str(path))
        except (OSError, RuntimeError) as error:
            raise ModelError(f"{path} does not load ({error}); build it again.") from error
        return cls(index)

    def __len__(self) -> int:
        return int(self._index.get_current_count())

    def extend(self, vectors: NDArray[np.float32]) -> None:
        if not len(vectors):
            return
        with self._lock:  # hnswlib crashes if it is searched while it grows
            start, end = len(self), len(self) + len(vectors)
            if end > self._index.get_max_elements():
                self._index.resize_index(end)
            self._index.add_items(vectors, np.arange(start, end), num_threads=1)

    def save(self, path: Path) -> None:
        self._index.save_index(str(path))
        # hnswlib reports no failed write.
        if not path.is_file() or path.stat().st_size != self._index.index_file_size():
            raise ModelError(f"{path} was not written in full; check the folder and its free space.")

    def search(self, query: NDArray[np.float32], count: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Return the ids and inner products of up to ``count`` neighbours, best first."""
        count = min(count, len(self))
        if count < 1:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        with self._lock:
            ids, distances = self._index.knn_query(query, k=count, num_threads=1)
        return ids[0].astype(np.int64), 1 - distances[0]


class VectorStore:
    """A vector's id is its row. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        """hnswlib trusts the content of ``GRAPH_FILE``, so check its hash first."""
        self._folder = folder
        try:
            self.vectors: Vectors = np.asarray(np.load(folder / VECTORS_FILE, mmap_mode="r"))
        except (OSError, ValueError) as error:
            raise ModelError(f"{folder / VECTORS_FILE} does not load ({error}); build it again.") from error
        self._graph = None
        if (folder / GRAPH_FILE).exists() and has_hnswlib():
            fitted = load_file(folder / AXES_FILE)
            self._axes, self._fitted_rows = fitted["axes"], int(fitted["rows"][0])
            self._graph = VectorIndex.load(folder / GRAPH_FILE, dimension=self._axes.shape[1])

    def __len__(self) -> int:
        return len(self.vectors)

    def search(self, query: Vectors, count: int) -> list[tuple[int, float]]:
        """The ids and cosines of up to ``count`` neighbours, best first."""
        if (count := min(count, len(self))) < 1:
            return []
        query = np.asarray(query, np.float32)
        if self._graph is None or count > EF_SEARCH // 4:
            ids, cosines = np.arange(len(self)), self.vectors @ query
        else:
            ids = np.sort(self._graph.search(query @ self._axes, EF_SEARCH)[0])
            cosines = self.vectors[ids] @ query
        best = np.argpartition(-cosines, count - 1)[:count]
        return sorted(
            zip(ids[best].tolist(), cosines[best].tolist(), strict=True), key=lambda match: (-match[1], match[0])
        )

    @classmethod
    def write(
        cls,
        folder: Path,
        rows: Sequence[Vectors],
        *,
        earlier: Self | None = None,
        linked: Callable[[int], object] = int,
    ) -> None:
        """Store at least one row. If they begin with those of ``earlier``, its graph is extended and not rebuilt.

        ``linked`` is told of each number of rows that join the graph.
        """
        folder.mkdir(exist_ok=True)
        with (folder / VECTORS_FILE).open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), len(rows[0]))}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(row.astype("<f4").tobytes() for row in rows)
        if len(rows) < HNSW_MIN_VECTORS or not has_hnswlib():
            return
        vectors = cls(folder).vectors
        if earlier is not None and earlier._can_grow_into(vectors):
            axes, fitted_rows = earlier._axes, earlier._fitted_rows
            graph = VectorIndex.load(earlier._folder / GRAPH_FILE, dimension=axes.shape[1])
        else:
            # Not centred, so that inner products along these axes stay those of the whole vectors, less a remainder.
            axes = np.ascontiguousarray(np.linalg.eigh(vectors.T @ vectors)[1][:, -GRAPH_DIMENSIONS:])
            graph, fitted_rows = VectorIndex.build(vectors[:0] @ axes), len(vectors)
        linked(len(graph))
        for start in range(len(graph), len(vectors), _ROWS_A_STEP):
            graph.extend(step := vectors[start : start + _ROWS_A_STEP] @ axes)
            linked(len(step))
        graph.save(folder / GRAPH_FILE)
        save_file({"axes": axes, "rows": np.array([fitted_rows])}, folder / AXES_FILE)

    def _can_grow_into(self, vectors: Vectors) -> bool:
        return (
            self._graph is not None
            and len(vectors) <= self._fitted_rows * REFIT_AT_GROWTH
            and np.array_equal(self.vectors, vectors[: len(self)])
        )
