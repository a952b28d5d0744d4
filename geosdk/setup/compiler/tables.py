"""The store's table files. Each snapshot has its own, and a store is a folder of links to those of its snapshots.

Left to itself, Oxigraph merges the files of all that it has loaded into ones that are not compressed, and a snapshot
could then leave only by a rewrite of the whole. So it only ever loads a batch into an empty store. RocksDB's own
interface packs the result, and adds it to the bundle's store, which Oxigraph then opens read-only. The keys and values
stay as Oxigraph wrote them.
"""

import heapq
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyoxigraph as ox
import rocksdict

Tables = Mapping[str, Sequence[Path]]
"""Table files by column family. Those of one family hold ranges of keys that do not overlap."""

# Oxigraph's families, but for those of the quads. The first holds its version.
VERSION, STRINGS, GRAPHS = "default", "id2str", "graphs"
# A file that has a dictionary is held in memory until it is finished.
KEYS_A_FILE = 500_000
# By family: the bytes of a block, which a look-up must unpack, and of the dictionary. In order of subjects, every block
# repeats the same predicates and classes. The other orders are mostly hashes, and are read in long runs.
PACKING = {STRINGS: (4096, 49_152), **dict.fromkeys(("spog", "gspo", "dspo"), (16_384, 49_152))}
OTHER_PACKING = (32_768, 0)
LZ4_LEVEL = 9
# A store larger than this gives up each family as soon as that is packed, so that it is never on the disk twice.
MIN_FREED_BYTES = 20_000_000
_FILE_NUMBER = re.compile(r"^ (\d+):", re.MULTILINE)


def create(store: Path) -> None:
    ox.Store(store)
    _tidy(store)


def tables_of(store: Path) -> dict[str, list[Path]]:
    with _opened(store) as families:
        listed = {name: family.property_value("rocksdb.sstables") for name, family in families.items()}
    numbers = {name: _FILE_NUMBER.findall(text) for name, text in listed.items() if name != VERSION}
    return {name: [store / f"{number:0>6}.sst" for number in found] for name, found in numbers.items() if found}


def add(store: Path, layers: Iterable[Tables]) -> list[dict[str, list[Path]]]:
    """Lay files over what the store has, in order, and return their names there. They also stay where they are."""
    added: list[dict[str, list[Path]]] = []
    options = rocksdict.IngestExternalFileOptions()
    options.set_move_files(True)
    with _opened(store, writing=True) as families:
        for tables in layers:
            added.append({})
            for name, paths in tables.items():
                held = set(store.glob("*.sst"))
                links = [share(path, store / f"{number}.new") for number, path in enumerate(paths)]
                families[name].ingest_external_file(list(map(str, links)), options)
                added[-1][name] = sorted(set(store.glob("*.sst")) - held)  # it numbers them in the order given
    _tidy(store)
    return added


def pack(loaded: Path, removed: Path | None, folder: Path) -> dict[str, list[Path]]:
    """Write the store ``loaded`` anew in ``folder``, and use it up. The quads of ``removed`` become deletions."""
    gone: dict[str, list[tuple[bytes, None]]] = {}
    if removed:
        with _opened(removed) as families:
            quads = families.keys() - {VERSION, STRINGS, GRAPHS}
            gone = {name: [(key, None) for key, _ in _entries(families[name])] for name in quads}
    tables, is_large = {}, sum(path.stat().st_size for path in loaded.iterdir()) > MIN_FREED_BYTES
    with _opened(loaded, writing=is_large) as families:
        for name in sorted(families.keys() - {VERSION}):
            entries: Iterator[Any] = _entries(families[name])
            if gone.get(name):
                entries = heapq.merge(entries, gone[name], key=lambda entry: entry[0])
            if paths := _write(entries, name, folder):
                tables[name] = paths
            if is_large:
                del families[name]
                families[VERSION].drop_column_family(name)
    return tables


def share(source: Path, target: Path) -> Path:
    """A file that is never rewritten can be in two folders at no cost, where the file system has links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
    return target


def _entries(family: Any) -> Iterator[tuple[bytes, bytes]]:
    """rocksdict ends quietly at a block that it cannot read, so the end is checked."""
    cursor, entry = family.iter(), (None, b"")
    cursor.seek_to_last()
    cursor.status()
    last = cursor.key() if cursor.valid() else None
    items = family.items()
    while block := list(islice(items, 10_000)):
        yield from block
        entry = block[-1]
    if entry[0] != last:
        raise OSError("a table file that was just written cannot be read")


def _write(entries: Iterator[tuple[bytes, bytes | None]], family: str, folder: Path) -> list[Path]:
    paths: list[Path] = []
    for first in entries:
        paths.append(folder / f"{family}-{len(paths)}.sst")
        writer = rocksdict.SstFileWriter(_packing(family))
        writer.open(str(paths[-1]))
        for key, value in chain([first], islice(entries, KEYS_A_FILE - 1)):
            if value is None:
                del writer[key]
            else:
                writer[key] = value
        writer.finish()
    return paths


def _packing(family: str) -> rocksdict.Options:
    """Oxigraph is built with LZ4 alone, and reads LZ4HC as the same."""
    block_bytes, dictionary_bytes = PACKING.get(family, OTHER_PACKING)
    blocks = rocksdict.BlockBasedOptions()
    blocks.set_format_version(5)
    blocks.set_block_size(block_bytes)
    if family == STRINGS:
        blocks.set_bloom_filter(10, False)  # a string is looked for in each snapshot's files
    else:
        blocks.set_block_restart_interval(128)
    options = rocksdict.Options(raw_mode=True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(rocksdict.DBCompressionType.lz4hc())
    options.set_compression_options(-14, LZ4_LEVEL, 0, dictionary_bytes)
    return options


@contextmanager
def _opened(store: Path, *, writing: bool = False) -> Iterator[dict[str, Any]]:
    options = rocksdict.Options(raw_mode=True)
    options.set_disable_auto_compactions(True)
    options.set_manifest_preallocation_size(0)
    options.set_max_open_files(200)
    options.set_max_file_opening_threads(1)
    access = rocksdict.AccessType.read_write() if writing else rocksdict.AccessType.read_only(False)
    families: dict[str, Any] = {}
    try:
        names = rocksdict.Rdict.list_cf(str(store))
        with rocksdict.Rdict(str(store), options, dict.fromkeys(names, options), access) as database:
            try:
                families |= {name: database.get_column_family(name) for name in names}
                yield families
            finally:
                families.clear()  # each holds the store open
    except Exception as error:
        if type(error) is Exception:  # how rocksdict reports a full disk
            raise OSError(str(error)) from error
        raise


def _tidy(store: Path) -> None:
    for pattern in ("LOG*", "OPTIONS-*", "*.json"):
        for path in store.glob(pattern):
            path.unlink()
