"""Embedding prompts, each once: results are kept by content."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from geosdk_runtime.user_cache import user_cache

BATCH = 32
Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]


def default_cache() -> Path:
    return user_cache("embeddings")


def open_cache(file: Path) -> sqlite3.Connection:
    file.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(file, timeout=60)
    database.execute("CREATE TABLE IF NOT EXISTS vector (key BLOB PRIMARY KEY, value BLOB)")
    return database


def embed_once(texts: Sequence[str], tower: Embed, cache_file: Path) -> Vectors:
    """``cache_file`` must be this tower's own."""
    keys = [hashlib.sha256(text.encode()).digest() for text in texts]
    with closing(open_cache(cache_file)) as database:
        known = dict(database.execute("SELECT key, value FROM vector"))
        missing = [pair for pair in dict(zip(keys, texts, strict=True)).items() if pair[0] not in known]
        starts = range(0, len(missing), BATCH)
        for start in tqdm(starts, "Embedding prompts", unit_scale=BATCH, disable=not missing):
            batch_keys, batch = zip(*missing[start : start + BATCH], strict=True)
            rows = [(key, vector.tobytes()) for key, vector in zip(batch_keys, tower(batch), strict=True)]
            with database:
                database.executemany("INSERT OR REPLACE INTO vector VALUES (?, ?)", rows)
            known.update(rows)
    return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
