"""Compiling snapshots into a folder, from nothing or on top of an earlier compilation."""

import lzma
import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from geosdk.knowledge.borders import BORDERS_FILE
from geosdk.setup.compiler.index import Index
from geosdk.setup.compiler.loader import Loader
from geosdk.setup.compiler.merge import SCHEMA, Merge
from geosdk_snapshots.scratch import scratch

# Raise this when the compiled form changes, so that `geosdk setup` compiles again.
COMPILER_VERSION = 3


class Layer(NamedTuple):
    """A snapshot. Only the world has several files."""

    paths: Sequence[Path]
    kind: str
    graph: str


def compile_snapshots(layers: Sequence[Layer], folder: Path, base: Path | None, borders: Path | None) -> None:
    """``base`` is the compiled form of the snapshots that come before ``layers``. It is left untouched.

    ``borders`` is the packed file of borders, if the world snapshot has one.
    """
    if base:
        shutil.copytree(base, folder, copy_function=_share, dirs_exist_ok=True)
    elif borders and any(layer.kind == "world" for layer in layers):
        with lzma.open(borders) as packed, (folder / BORDERS_FILE).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    with closing(Index(folder)) as index, closing(Loader(folder)) as loader:
        for number, (paths, kind, graph) in enumerate(layers):
            if number == 1 and not base:
                loader.set_aside()
            with scratch(folder, SCHEMA) as database:
                merge = Merge(loader, index, database, kind)
                if kind == "world":
                    merge.lay(paths)
                else:
                    merge.merge(paths[0], graph)
        index.database.commit()
        loader.finish()


def _share(source: str, target: str) -> None:
    """The store never rewrites a table file, so two stores can share one where the file system has links."""
    if source.endswith(".sst"):
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)
    else:
        shutil.copyfile(source, target)
