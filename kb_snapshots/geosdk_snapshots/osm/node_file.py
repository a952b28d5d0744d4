"""Giving the ways of a large extract their positions, with the nodes kept on disk meanwhile.

libosmium splits the node file's path at commas, and never closes the file. So a child process does the work: it
names the file from inside its folder, and lets go of it by ending.
"""

import os
import subprocess
import sys
from pathlib import Path

import osmium

_NODES = "nodes.bin"


def write_located(extract: Path, located: Path) -> None:
    """Copy a sorted PBF file without its untagged nodes, and with their positions on the ways."""
    command = [sys.executable, "-P", __file__, str(extract.absolute()), str(located.absolute())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    finally:
        located.with_name(_NODES).unlink(missing_ok=True)
    if done.returncode:
        # The extract has been read through by now, so the fault is the disk's.
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(cause or f"writing the nodes' positions ended with status {done.returncode}")


def _locate(extract: str, located: str) -> None:
    os.chdir(Path(located).parent)
    locations = osmium.NodeLocationsForWays(osmium.index.create_map(f"sparse_file_array,{_NODES}"))
    locations.ignore_errors()
    tagged_nodes = osmium.filter.EmptyTagFilter()
    tagged_nodes.enable_for(osmium.osm.NODE)
    with (
        osmium.io.Reader(osmium.io.File(extract, "pbf")) as reader,
        osmium.SimpleWriter(osmium.io.File(located, "pbf,locations_on_ways=true,add_metadata=false")) as writer,
    ):
        osmium.apply(reader, locations, tagged_nodes, writer)


if __name__ == "__main__":
    _locate(*sys.argv[1:])
