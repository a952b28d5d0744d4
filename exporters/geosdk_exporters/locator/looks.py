"""Embedding the clue vocabulary and GeoKnowledge."""

import csv
from pathlib import Path

from geosdk.locate.clues.snippets import GeoKnowledge, Look
from geosdk.locate.scene.prototypes import Int8Rows
from geosdk_exporters.locator.embeddings import Embed


def embed_looks(embed: Embed) -> GeoKnowledge:
    words, snippets = clue_words(), _rows("geoknowledge.csv")
    looks = [Look(row["kind"], row["label"]) for row in words]
    looks += [Look(row["kind"], row["look"], row["snippet"], row["countries"]) for row in snippets]
    prompts = [row["prompt"] for row in words] + [row["look"] for row in snippets]
    return GeoKnowledge(looks, Int8Rows.of(embed([f"a photo of {prompt}" for prompt in prompts])))


def clue_words() -> list[dict[str, str]]:
    return _rows("clue_vocabulary.csv")


def _rows(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))
