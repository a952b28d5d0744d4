"""The share of the opening hours in some extracts that are read, and a seeded sample to check by eye.

python benchmarks/hours_read.py EXTRACT... [--sample 100]
"""

import argparse
import random
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import osmium

from geosdk.knowledge.opening_hours import Almanac, read_hours

# The sample is shown for the week that begins here, with no holiday in it.
MONDAY = date(2027, 7, 12)


def hours_in(extract: Path) -> list[str]:
    tagged = osmium.FileProcessor(extract.absolute()).with_filter(osmium.filter.KeyFilter("opening_hours"))
    return [item.tags["opening_hours"] for item in tagged]


def week_of(text: str) -> str:
    """Each day's openings, with a ``?`` on those that are not sure."""
    if (schedule := read_hours(text)) is None:
        return "not read"
    days = (schedule.spans_on(MONDAY + timedelta(number), Almanac()) for number in range(7))
    return " | ".join(
        ",".join(f"{span.start:%H:%M}-{span.end:%H:%M}{'' if span.is_sure else '?'}" for span in spans) or "closed"
        for spans in days
    )


def main(extracts: list[Path], sample: int) -> None:
    tags = [text for extract in extracts for text in hours_in(extract)]
    unread = Counter(text for text in tags if read_hours(text) is None)
    for text, count in unread.most_common():
        print(f"not read ({count}): {text}")
    for text in random.Random(0).sample(sorted(set(tags) - set(unread)), sample):
        print(f"{text}\n    {week_of(text)}")
    read = len(tags) - unread.total()
    print(f"read: {read:,} of {len(tags):,} ({read / len(tags):.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Count the opening hours that are read.")
    parser.add_argument("extracts", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=0, help="show how this many different ones are read")
    main(**vars(parser.parse_args()))
