"""Build ``places.csv`` from the iD tagging schema, and ``brands.csv`` from the name suggestion index.

pip install wordfreq==3.1.1
npm pack @openstreetmap/id-tagging-schema@6.19.2 name-suggestion-index@9.0.20261121
python -m geosdk_snapshots.catalogue openstreetmap-id-*.tgz name-suggestion-*.tgz geosdk/reason/vocabulary/catalogue
"""

import argparse
import csv
import json
import re
import tarfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from typing import Any

from anyascii import anyascii

from geosdk.knowledge.names import name_key

# On wordfreq's scale, 4 is once in 100,000 words. A brand made of words this common ("Best", "One Stop") is left out.
COMMON_ALONE_ZIPF = 3.7
COMMON_TOGETHER_ZIPF = 4.8
BRAND_KEYS = ("shop", "amenity", "tourism", "leisure", "healthcare")
_PATTERNS = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
_ASIDE = re.compile(r" \(.*?\)| (Grounds|Facility)$")
_KEEPS_CASE = re.compile(r"[A-Z]{2}|^(American|Australian|Chinese|Kneipp)$")


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the catalogue's kinds of place and brands.")
    parser.add_argument("schema", type=Path, help="the archive of @openstreetmap/id-tagging-schema")
    parser.add_argument("brands", type=Path, help="the archive of name-suggestion-index")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    presets, *translations = _read(
        options.schema, "presets.min.json", "translations/en-GB.min.json", "translations/en.min.json"
    )
    texts = [next(iter(translation.values()))["presets"]["presets"] for translation in translations]
    _write(options.out / "places.csv", ("kind", "class", "tags", "words"), _places(presets, texts))
    (index,) = _read(options.brands, "json/nsi.min.json")
    _write(options.out / "brands.csv", ("brand", "tags"), _brands(index["nsi"]))


def _places(presets: dict[str, Any], texts: Sequence[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    """A preset's names and aliases name it. Its search terms are only related to it, and are left out."""
    for preset_id, preset in sorted(presets.items()):
        is_wanted = _is(preset_id, "taken") and not _is(preset_id, "held") and not _is(preset_id, "dropped")
        if not is_wanted or not preset.get("searchable", True) or "locationSet" in preset:
            continue
        names = [name for text in texts for name in _names(text.get(preset_id, {}))]
        if preset_id in texts[-1] and names:
            # The class is named after the tags, which outlast the wording.
            iri = "gs:" + "".join(part.title() for part in re.split(r"[/_-]", preset_id))
            tags = " ".join(f"{key}={value}" for key, value in preset["tags"].items())
            yield preset_id, iri, tags, "; ".join(dict.fromkeys(names))


def _names(text: dict[str, Any]) -> Iterator[str]:
    aliases = text.get("aliases") or []
    for name in (text.get("name", ""), *(aliases.split("\n") if isinstance(aliases, str) else aliases)):
        words = [word if _KEEPS_CASE.search(word) else word.lower() for word in _ASIDE.sub("", name).split()]
        if words:
            yield from _spelled_out(" ".join(words))


def _spelled_out(name: str) -> list[str]:
    """ "Bag / luggage shop" is two names. Where the sides are of other lengths, only the longer is sure to be one."""
    sides = [side.split() for side in re.split(r" ?/ ?", name)]
    if len(sides) == 2 and len(sides[0]) == 1 and sides[1][-1] in ("shop", "store", "court"):
        return [f"{sides[0][0]} {sides[1][-1]}", " ".join(sides[1])]
    return [" ".join(side) for side in sides if len(side) == max(map(len, sides))]


def _brands(index: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each brand that is written in Latin letters, with the tags of its outlets, the most usual first."""
    zipf = import_module("wordfreq").zipf_frequency
    written: dict[str, str] = {}
    tagged: dict[str, Counter[str]] = defaultdict(Counter)
    for path, category in sorted(index.items()):
        tree, key, value = path.split("/")
        for item in category["items"] if tree == "brands" and key in BRAND_KEYS else ():
            for name in filter(None, map(item["tags"].get, ("brand", "brand:en"))):
                words = name_key(name).split()
                limit = COMMON_ALONE_ZIPF if len(words) == 1 else COMMON_TOGETHER_ZIPF
                is_latin = len(anyascii(name)) <= len(name) + 1 and re.search("[A-Za-z]{2}", name)
                if is_latin and len("".join(words)) > 2 and any(zipf(word, "en") < limit for word in words):
                    written.setdefault("".join(words), name)
                    tagged["".join(words)][f"{key}={value}"] += 1
    for brand, name in sorted(written.items()):
        yield name, " ".join(tag for tag, _ in tagged[brand].most_common())


def _is(preset_id: str, listed: str) -> bool:
    return any(fnmatch(preset_id, pattern) for pattern in _PATTERNS[listed].split())


def _read(archive: Path, *files: str) -> list[Any]:
    with tarfile.open(archive) as package:
        members = [package.extractfile(f"package/dist/{file}") for file in files]
        return [json.load(member) for member in members if member]


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    listed = list(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *listed])
    print(f"{path}: {len(listed):,} rows")


if __name__ == "__main__":
    main()
