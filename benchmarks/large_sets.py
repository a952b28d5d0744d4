"""CPU time of steps over all the world's towns, against looking each town up in the store.

python benchmarks/large_sets.py [BUNDLE]
"""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from unittest.mock import patch

from geosdk import GeoReasoner
from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.operators import contents, large_sets, selection
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import WORLD, Numbers, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS


def main(bundle: str | None = None) -> None:
    with GeoReasoner(bundle) as geo:
        knowledge = geo._engine.knowledge()

        def hop() -> Hop:
            return Hop(Setting(knowledge, datetime.now(UTC)))

        def seconds(step: Callable[[], object]) -> float:
            start = time.process_time()
            step()
            return time.process_time() - start

        def towns() -> Things:
            return contents.all_in(hop(), KINDS["city"], Things((Thing(WORLD),)))

        print(f"gathering them, once: {seconds(towns):.2f} s")
        every, people, height = towns(), RELATIONS["population"], RELATIONS["elevation"]
        steps = {
            "rank by population": lambda: selection.rank(hop(), every, people, "most"),
            "filter by population": lambda: selection.filter_by(hop(), every, people, "more", Numbers((1e6,))),
            "filter by elevation": lambda: selection.filter_by(hop(), every, height, "more", Numbers((1000,), "m")),
        }
        for name, step in steps.items():
            quick = seconds(step)
            with patch.object(large_sets, "LARGE_SET", len(every.members)):
                plain = seconds(step)
            print(f"{name}: {quick:.2f} s, against {plain:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
