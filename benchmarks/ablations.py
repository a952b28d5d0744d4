"""What each part of ``ask`` is worth: right and wrong answers, and wrong ones at an equal share answered.

python benchmarks/ablations.py QUESTIONS.jsonl... --bundle DIR [--other NAME=BUNDLE]...

An other bundle is the same one with another stage's policy installed.
"""

import argparse
from pathlib import Path
from typing import get_args

from geosdk import GeoReasoner
from geosdk.evaluate.ask import AskItem, evaluate_ask
from geosdk.reason.context import Ablation
from geosdk.storage.manifest import read_manifest

WHEN = "2027-01-15"
LM_PARTS = ("splitting", "passages", "wording")


def answered(bundle: str, without: list[str], files: list[str]) -> list[AskItem]:
    """The answers given, the most confident first."""
    with GeoReasoner(bundle, without=without, threads=1) as geo:
        items = [item for file in files for item in evaluate_ask(geo, file, when=WHEN).items]
    return sorted((item for item in items if item.verdict != "declined"), key=lambda item: -item.confidence)


def wrong(items: list[AskItem]) -> int:
    return sum(item.verdict == "wrong" for item in items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="+")
    parser.add_argument("--bundle", required=True)
    parser.add_argument("--other", action="append", default=[], metavar="NAME=BUNDLE")
    arguments = parser.parse_args()
    has_lm = "lm" in read_manifest(Path(arguments.bundle)).parts
    parts = [part for part in get_args(Ablation) if has_lm or part not in LM_PARTS]
    variants = [(f"Without {part}", arguments.bundle, [part]) for part in parts]
    variants += [(*other.split("=", 1), []) for other in arguments.other]
    whole = answered(arguments.bundle, [], arguments.questions)
    print("| Variant | Right | Wrong | Equal number answered | Wrong among those: variant | As shipped |")
    print(f"|---|---|---|---|---|---|\n| As shipped | {len(whole) - wrong(whole)} | {wrong(whole)} | | | |")
    for name, bundle, without in variants:
        items = answered(bundle, without, arguments.questions)
        equal = min(len(items), len(whole))
        cells = (name, len(items) - wrong(items), wrong(items), equal, wrong(items[:equal]), wrong(whole[:equal]))
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
