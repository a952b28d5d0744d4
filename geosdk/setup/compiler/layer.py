"""A snapshot as the compiler takes it, and the record of its compiled form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from geosdk.knowledge.terms import SMALL_TOWN_SOURCE, SOURCE
from geosdk_snapshots.statements import graph_of, open_snapshot

WORLD = "world"
# One graph of the world's files, which is a snapshot of its own so that a device can be shipped without it.
CLIMATE = "itu-climate"
SMALL_TOWNS_FILE = "world-towns.nq.xz"
_OF_CLIMATE, _OF_SMALL_TOWNS = f" <{SOURCE}{CLIMATE}> .\n", f" <{SMALL_TOWN_SOURCE}> .\n"


@dataclass(frozen=True)
class Layer:
    """``recipe`` changes with the snapshot's content and with the compiler.

    ``is_split`` if it is the world or its climate, and ``paths`` hold both.
    """

    name: str
    kind: str
    recipe: str
    paths: Sequence[Path]
    quads: int = 0
    is_split: bool = False

    @property
    def graph(self) -> str:
        return graph_of(self.kind, self.name)

    def blocks(self) -> Iterator[tuple[list[str], list[str]]]:
        """Its lines, some at a time, and the same as the store is to hold them."""
        for path in self.paths:
            if self.is_split and self.name == CLIMATE and path.name != f"{WORLD}.nq.xz":
                continue
            with open_snapshot(path) as lines:
                while block := lines.readlines(1 << 20):
                    if self.is_split:
                        block = [line for line in block if line.endswith(_OF_CLIMATE) == (self.name == CLIMATE)]
                    is_unnamed = self.kind == "world" and path.name == SMALL_TOWNS_FILE
                    yield block, [line.replace(_OF_SMALL_TOWNS, " .\n") for line in block] if is_unnamed else block


class Compiled(BaseModel):
    """``tables`` are its files in the store, by column family. ``box`` holds the positions of an imported one."""

    name: str
    kind: str
    recipe: str
    tables: dict[str, list[str]]
    box: tuple[float, float, float, float] | None = None
