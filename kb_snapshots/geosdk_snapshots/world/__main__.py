"""Build the world snapshot from its source packages."""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

from .packages import Packages
from .quads import write
from .recipe import build_world


def main() -> None:
    """Print the counts by class to stdout, and the rows that failed a check to stderr."""
    parser = argparse.ArgumentParser(prog="python -m geosdk_snapshots.world", description=__doc__)
    parser.add_argument("--sources", type=Path, required=True, metavar="DIR", help="the source packages")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the .nq.xz file to write; two more go beside it")
    parser.add_argument("--fetch", action="store_true", help="download the source packages first")
    arguments = parser.parse_args()
    if not (arguments.out or arguments.fetch):
        parser.error("give --out, --fetch or both")
    if arguments.out and not arguments.out.parent.is_dir():
        parser.error(f"the folder {arguments.out.parent} does not exist")
    packages = Packages(arguments.sources)
    try:
        if arguments.fetch:
            packages.fetch()
        if not arguments.out:
            return
        packages.require()
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    world = build_world(packages)
    for fault in world.left_out:
        print(f"left out: {fault}", file=sys.stderr)
    counts = Counter(name for entity in world.entities.values() for name in entity.classes)
    for name, count in counts.most_common():
        print(f"{count:>9,} {name}")
    print(f"{write(world, arguments.out):>9,} quads in {arguments.out} and beside it")


if __name__ == "__main__":
    main()
