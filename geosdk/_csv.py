"""Reading a CSV file as people save it, a row at a time."""

import csv
import math
import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import IO

import charset_normalizer

from geosdk.errors import InputError

Headings = Mapping[str, Sequence[str]]

DELIMITERS = ",;\t|"
# Room for a title and notes above the header.
HEADER_WITHIN_LINES = 50
# A table of one column has no delimiter, so its commas are text.
_NO_DELIMITER = "\x1f"
# What spreadsheets and editors save. Among all code pages, a short table's accents are often guessed wrongly.
ENCODINGS = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1")
# All of a file must decode, but only its heading is judged for sense, as symbols in its cells mislead the judge.
JUDGED_BYTES = 24
# The file is in memory while its encoding is found.
MAX_FILE_BYTES = 1_000_000_000
# What spreadsheets, data frames and ExifTool write into an empty cell.
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NUMBER = re.compile(r"'?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?°?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """``cells`` has every key of the headings, "" where the table lacks it. ``fault`` says why it cannot be used."""

    line: int
    cells: Mapping[str, str]
    fault: str | None = None

    def __getitem__(self, key: str) -> str:
        return self.cells[key]


def read_table(path: Path, headings: Headings, *required: Sequence[str]) -> Iterator[Row]:
    """Stream the rows that are not blank. A file that cannot be used raises here, before the first row.

    ``headings`` gives each key the names that its column may have, the best first; case, punctuation and a unit
    in brackets do not count. The header must have all the keys of at least one of the ``required`` groups.
    """
    with open_text(path) as file:
        top = list(islice(file, HEADER_WITHIN_LINES))
    found = [
        (len(columns), -line, len(header), delimiter, header, columns)
        for line, text in enumerate(top, 1)
        for delimiter in DELIMITERS
        if (columns := _columns(header := _cells(text, delimiter), headings))
        and any(set(group) <= columns.keys() for group in required or [()])
    ]
    if not found:
        wanted = ", or ".join(" and ".join(group) for group in required) or " or ".join(headings)
        first = next((text.strip()[:80] for text in top if text.strip()), None)
        cause = f"begins with {first!r} and has no header" if first else "is empty, with no header"
        raise InputError(f"{path} {cause} that names {wanted}; add one as its first line.")
    _, line, _, delimiter, header, columns = max(found, key=lambda candidate: candidate[:3])
    if twice := [header[index] for index in columns.values() if header.count(header[index]) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}; remove or rename one.")
    return _rows(path, -line, delimiter if len(header) > 1 else _NO_DELIMITER, header, columns, headings)


def open_text(path: Path) -> IO[str]:
    """Open a file in whichever of ``ENCODINGS`` it was saved. Any line end reads as \\n."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes; split it into several files.")
        # A table is not prose and may look like noise, so none is turned down and no hint is taken from its cells.
        match = charset_normalizer.from_path(
            path, steps=1, chunk_size=JUDGED_BYTES, cp_isolation=list(ENCODINGS), threshold=math.inf,
            preemptive_behaviour=False,
        ).best()  # fmt: skip
        if match is None or match.raw.startswith(_WORKBOOK_STARTS):
            raise InputError(f"{path} is a workbook or an archive, not text; save it as CSV.")
        return path.open(encoding="utf_8_sig" if match.encoding == "utf_8" else match.encoding)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror or error}); check the path.") from error


def is_blank(value: object) -> bool:
    return str(value).strip().lower() in _BLANKS


def to_number(text: str, what: str) -> float:
    """A comma is a decimal mark, never one of thousands. ``what`` names the value in an error."""
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").strip())
    if not match or math.isinf(number := float(match[1].replace(",", "."))):
        raise InputError(f"{text[:80]!r} ({what}) is not a number; write it as -33.86 or -33,86.")
    return number


def to_path(text: str, folder: Path) -> Path:
    """The file that a table in ``folder`` means, though it was written on another system.

    A path with a drive letter that does not exist is sought under ``folder``, by its longest ending.
    """
    if "\0" in text:  # no file has such a name, and looking up ~user would raise
        return folder / text
    spellings = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    # os.path, as pathlib raises on an unknown ~user, on a name that is too long and on a locked folder.
    slashed = [os.path.expanduser(it.replace("\\", "/")) for it in spellings]  # noqa: PTH111
    guesses = [folder / it for it in (*slashed, text)]
    if is_foreign := bool((windows := PureWindowsPath(text)).drive):
        guesses += [folder.joinpath(*windows.parts[start:]) for start in range(1, len(windows.parts))]
    return next(filter(os.path.exists, guesses), Path(text) if is_foreign else guesses[0])


def heading_key(name: str) -> str:
    """What is compared of a column's name."""
    return re.sub(r"[(\[].*[)\]]\s*$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _columns(header: Sequence[str], headings: Headings) -> dict[str, int]:
    names = [heading_key(cell) for cell in header]
    places = {
        key: [names.index(name) for name in map(heading_key, aliases) if name in names]
        for key, aliases in headings.items()
    }
    return {key: indices[0] for key, indices in places.items() if indices}


def _rows(
    path: Path, header_line: int, delimiter: str, header: list[str], columns: Mapping[str, int], keys: Iterable[str]
) -> Iterator[Row]:
    with open_text(path) as file:
        for line, cells, is_whole in _records(islice(enumerate(file, 1), header_line, None), delimiter):
            if not any(cells) or cells == header:  # joined files repeat the header
                continue
            fault = None
            if not is_whole:
                fault = f"Line {line} of {path.name} opens a quote that never closes; close it or remove it."
            elif any(cells[len(header) :]):
                fault = (
                    f"Line {line} of {path.name} has {len(cells)} cells under {len(header)} headings; "
                    f"put quotes around any cell that holds a {delimiter!r}."
                )
            cells += [""] * (len(header) - len(cells))
            yield Row(line, {key: cells[columns[key]] if key in columns else "" for key in keys}, fault)


def _records(lines: Iterator[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str], bool]]:
    """A quoted cell may span lines. A stray quote spoils its own line only, and does not swallow the rest."""
    waiting: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while entry := waiting.popleft() if waiting else next(lines, None):
            taken.append(entry)
            yield entry[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True), None)
        except csv.Error:
            (line, text), *later = taken
            waiting.extendleft(reversed(later))
            yield line, _cells(text, delimiter), text.count('"') % 2 == 0
            continue
        if cells is None:
            return
        yield taken[0][0], [cell.strip() for cell in cells], True


def _cells(text: str, delimiter: str) -> list[str]:
    within_limit = text[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([within_limit], delimiter=delimiter, skipinitialspace=True), [])]
