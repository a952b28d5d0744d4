import sys

import numpy as np
import pytest

import geosdk_runtime.vectors
from geosdk import Bundle
from geosdk.setup.doctor import diagnose
from geosdk.storage.change import change
from geosdk_runtime.vectors import GRAPH_FILE, VectorStore


@pytest.fixture
def vectors(monkeypatch):
    """Unit vectors about a common direction, with a falling spectrum, as an encoder's are."""
    monkeypatch.setattr(geosdk_runtime.vectors, "HNSW_MIN_VECTORS", 1000)
    monkeypatch.setattr(geosdk_runtime.vectors, "GRAPH_DIMENSIONS", 24)
    rows = 0.3 + np.random.default_rng(0).normal(size=(2050, 64)) / np.arange(1, 65) ** 0.5
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def stored(folder, rows, earlier=None):
    """The store, and how many of its rows were already in a graph."""
    steps = []
    VectorStore.write(folder, rows, earlier=earlier, linked=steps.append)
    return VectorStore(folder), steps[0] if steps else None


def recall(store, rows, queries):
    found = 0
    for query in queries:
        ids, cosines = zip(*store.search(query, 10), strict=True)
        assert cosines == pytest.approx(sorted(rows[list(ids)] @ query, reverse=True), abs=1e-5)
        found += len(set(ids) & set(np.argsort(-(rows @ query))[:10]))
    return found / 10 / len(queries)


@pytest.mark.parametrize(("size", "has_graph"), [(999, False), (2000, True)])
def test_store_finds_what_an_exact_scan_finds(vectors, tmp_path, size, has_graph):
    store, _ = stored(tmp_path, vectors[:size])
    assert (tmp_path / GRAPH_FILE).exists() == has_graph
    assert recall(store, vectors[:size], vectors[2000:]) >= 0.99
    assert [len(store.search(vectors[0], count)) for count in (0, 5000)] == [0, size]


@pytest.mark.parametrize(("rows", "kept"), [(slice(1200), 1000), (slice(1300), 0), (slice(1, 1200), 0)])
def test_graph_is_extended_unless_it_grew_much_or_lost_a_row(vectors, tmp_path, rows, kept):
    earlier, _ = stored(tmp_path / "earlier", vectors[:1000])
    store, already = stored(tmp_path / "later", vectors[rows], earlier)
    assert already == kept
    assert recall(store, vectors[rows], vectors[1150:1200]) >= 0.99
    assert recall(earlier, vectors[:1000], vectors[2000:]) >= 0.99


def test_without_hnswlib_a_large_store_is_scanned_whether_or_not_it_has_a_graph(vectors, tmp_path, monkeypatch):
    stored(tmp_path / "earlier", vectors[:1000])
    monkeypatch.setitem(sys.modules, "hnswlib", None)
    earlier = VectorStore(tmp_path / "earlier")
    assert recall(earlier, vectors[:1000], vectors[2000:]) == 1
    store, _ = stored(tmp_path / "later", vectors[:1200], earlier)
    assert not (tmp_path / "later" / GRAPH_FILE).exists()
    assert recall(store, vectors[:1200], vectors[2000:]) == 1


def test_doctor_names_the_extra_for_a_large_index_only(vectors, tmp_path, monkeypatch):
    def warnings_with(rows):
        with change(tmp_path, repair=True) as pending:
            with pending.write("index-trip", recipe="", source="", licence="") as folder:
                VectorStore.write(folder / "places", vectors[:rows])
            pending.manifest.parts["index-trip"].about = {"places": rows}
        return diagnose(Bundle(tmp_path), "cpu").warnings

    assert warnings_with(1000) == []
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "hnswlib", None)
        assert warnings_with(999) == []
        (warning,) = warnings_with(1000)
        assert "'trip'" in warning
        assert ".[hnsw]" in warning
    (warning,) = diagnose(Bundle(tmp_path), "cpu").warnings
    assert "written without hnswlib" in warning
