"""The time of ``ask``, against an earlier release's on the same questions. Fresh processes take turns, on one thread.

python benchmarks/ask.py QUESTIONS.jsonl [BUNDLE [EARLIER_CHECKOUT EARLIER_BUNDLE]]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from geosdk import GeoReasoner

ROUNDS = 3
PACKAGES = (".", "runtime", "exporters", "kb_snapshots")


def milliseconds(questions: str, bundle: str) -> list[float]:
    rows = [json.loads(line) for line in Path(questions).read_text(encoding="utf-8").splitlines()]
    times = []
    with GeoReasoner(bundle or None, threads=1) as geo:
        geo.ask("What is the capital of Peru?")
        for row in rows:
            start = time.process_time()
            geo.ask(row["question"], at=row.get("at"))
            times.append((time.process_time() - start) * 1000)
    return times


def timed(questions: str, bundle: str, checkout: Path) -> list[float]:
    """The median, the 95th percentile and the slowest."""
    path = os.pathsep.join(str(checkout / package) for package in PACKAGES)
    command = [sys.executable, __file__, "--child", questions, bundle]
    output = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, stdout=subprocess.PIPE, check=True).stdout
    return np.percentile(json.loads(output), [50, 95, 100]).tolist()


def main(questions: str, bundle: str = "", earlier_checkout: str = "", earlier_bundle: str = "") -> None:
    sides = {"now": (bundle, Path(__file__).parent.parent)}
    if earlier_checkout:
        sides["earlier"] = (earlier_bundle, Path(earlier_checkout).resolve())
    rounds = np.array([[timed(questions, *side) for side in sides.values()] for _ in range(ROUNDS)])
    for name, (median, slow, slowest) in zip(sides, np.median(rounds, axis=0), strict=True):
        print(f"{name}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, slowest {slowest:.0f} ms")
    if earlier_checkout:
        print("ratio of the medians, by round:", np.round(rounds[:, 0, 0] / rounds[:, 1, 0], 2).tolist())


if __name__ == "__main__":
    if sys.argv[1] == "--child":
        print(json.dumps(milliseconds(*sys.argv[2:])))
    else:
        main(*sys.argv[1:])
