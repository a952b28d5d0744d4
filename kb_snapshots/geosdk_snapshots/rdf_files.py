"""Reading RDF files, plain or compressed, as N-Triples lines."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyoxigraph as ox
from tqdm import tqdm

from geosdk.errors import InputError

# A block with one bad line is parsed again line by line, so blocks are small.
BLOCK_BYTES = 1 << 17
BLOCK_TRIPLES = 1000
LONGEST_LINE_BYTES = 1 << 24
BAD_BYTES, BAD_SYNTAX = "triples with invalid UTF-8", "triples with an illegal IRI or bad syntax"
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_TRIPLE_LINE = re.compile(rb'(<[^>]*>|_:\S+)\s*<[^>]*>\s*(<.*>|_:\S+|".*)\s*\.\s*')
_TURTLE_LINE = re.compile(rb"(?i)\s*@?(prefix|base)\s.*|.*[;,]\s*")
_REPLACEMENT = "\ufffd"


class _Unpacked(io.RawIOBase):
    """Tells a damaged input from a full disk, which raise the same errors."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise _cut_off(self._path, str(error)) from error
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def unpacked(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """Open a file whatever its compression, showing progress."""
    with (
        path.open("rb") as file,
        tqdm.wrapattr(file, "read", path.stat().st_size, desc=path.name, leave=False, disable=None) as watched,
    ):
        unpack = next((it for magic, it in _UNPACKERS.items() if file.peek(8).startswith(magic)), None)
        stream = io.BufferedReader(_Unpacked(path, unpack(watched) if unpack else watched), BLOCK_BYTES)
        if stream.peek(3).startswith(b"\xef\xbb\xbf"):
            stream.read(3)
        yield stream


def dump_lines(path: Path, skipped: Counter[str]) -> Iterator[list[str]]:
    """Blocks of a dump's sound triples, each ``S P O .``. The others are counted in ``skipped``."""
    good, bad_before = 0, skipped.total()
    with unpacked(path) as stream:
        blocks = _line_blocks(path, stream) if _is_n_triples(stream) else _turtle_blocks(path, stream, skipped)
        for block in blocks:
            lines = _sound(block, skipped)
            good += len(lines)
            yield lines
    if good == 0 or skipped.total() - bad_before > max(good, BLOCK_TRIPLES):
        raise _not_a_dump(path)


def strict_triples(path: Path) -> Iterator[ox.Quad]:
    """Every statement of a file in the format that its name gives. The first fault is an error."""
    suffixes = [suffix[1:].lower() for suffix in path.suffixes if suffix.lower() not in (".gz", ".bz2", ".xz")]
    extension = suffixes[-1] if suffixes else ""
    syntax = ox.RdfFormat.from_extension("rdf" if extension == "owl" else extension)
    if syntax is None:
        raise InputError(f"{path} has no RDF file ending; name it .ttl, .nt, .nq, .trig, .rdf or .jsonld.")
    with unpacked(path) as stream:
        try:
            yield from ox.parse(stream, syntax)
        except SyntaxError as error:
            raise InputError(f"{path} is not valid {syntax.name} ({error.msg}); correct it there.") from error


def _is_n_triples(stream: "io.BufferedReader[Any]") -> bool:
    """DBpedia names its N-Triples ``.ttl``, so the content decides."""
    lines = stream.peek(BLOCK_BYTES).split(b"\n")
    head = [line for line in lines[:-1] or lines if line.strip() and not line.startswith(b"#")]
    is_turtle = any(_TURTLE_LINE.fullmatch(line) for line in head)
    return not is_turtle and 2 * sum(bool(_TRIPLE_LINE.fullmatch(line)) for line in head) >= len(head)


def _line_blocks(path: Path, stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(BLOCK_BYTES) + stream.readline(LONGEST_LINE_BYTES):
        last = block.rpartition(b"\n")[2].strip()
        if last and not last.startswith(b"#") and not _TRIPLE_LINE.fullmatch(last):
            raise _cut_off(path, "it ends in the middle of a triple")
        yield block


def _turtle_blocks(path: Path, stream: IO[bytes], skipped: Counter[str]) -> Iterator[bytes]:
    triples = _turtle_triples(path, stream, skipped)
    while block := "".join(islice(triples, BLOCK_TRIPLES)):
        yield block.encode()


def _turtle_triples(path: Path, stream: IO[bytes], skipped: Counter[str]) -> Iterator[str]:
    """A lenient parse lets a bad IRI cost one triple, not the rest of its statement."""
    parser = ox.parse(io.TextIOWrapper(stream, "utf-8", errors="replace"), ox.RdfFormat.TURTLE, lenient=True)
    good, bad, ends_badly = 0, 0, False
    while True:
        try:
            line = f"{next(parser)} .\n"
        except StopIteration:
            break
        except SyntaxError as error:
            bad += 1
            ends_badly = ends_badly or "Unexpected end" in error.msg
            if bad > max(good, BLOCK_TRIPLES):
                raise _not_a_dump(path) from error
            continue
        good += 1
        if _REPLACEMENT in line:
            skipped[BAD_BYTES] += 1
        else:
            yield line
    if ends_badly:
        raise _cut_off(path, "it ends in the middle of a statement") if good else _not_a_dump(path)
    if bad:
        skipped[BAD_SYNTAX] += bad


def _sound(block: bytes, skipped: Counter[str]) -> list[str]:
    try:
        return _canonical(block)
    except SyntaxError:
        lines = []
    for line in block.split(b"\n"):
        try:
            line.decode()
            lines += _canonical(line)
        except UnicodeDecodeError:
            skipped[BAD_BYTES] += 1
        except SyntaxError:
            skipped[BAD_SYNTAX] += 1
    return lines


def _canonical(block: bytes) -> list[str]:
    written = ox.serialize(ox.parse(block, ox.RdfFormat.N_TRIPLES), format=ox.RdfFormat.N_TRIPLES)
    return (written or b"").decode().split("\n")[:-1]


def _cut_off(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is cut off or damaged ({cause}); download or copy it again.")


def _not_a_dump(path: Path) -> InputError:
    return InputError(
        f"{path} holds no N-Triples or Turtle; give a DBpedia dump, or use `geosdk kb add-osm` or `add-rdf`."
    )
