"""JPEG files that are whole but for their end marker, as Samsung's panoramas are: a video follows the last scan."""

import re
from collections.abc import Callable
from typing import IO

from geosdk.photos.sources import size_of

END = b"\xff\xd9"
MIN_UNWRITTEN_BYTES = 64
_FRAME_KINDS, _SCAN = (0xC0, 0xC1, 0xC2), 0xDA
# Inside a scan, FF comes only before a stuffed zero or a restart marker. A long run of zeros is unwritten disk.
_SCAN_END = re.compile(rb"\xff[^\x00\xd0-\xd7]|\xff?\Z|(?<![\x00\xff])\x00{%d,}+\Z" % MIN_UNWRITTEN_BYTES)
# Decoded only if the scan lacks data. The restart markers let it in where the scan stops between two intervals.
_FILLER = b"".join(bytes(range(0x51, 0xF1)) + bytes([0xFF, 0xD0 + number]) for number in (*range(8), *range(8)))


def ends_in_zeros(stream: IO[bytes]) -> bool:
    """Whether zeros stand in place of the end marker, as after a copy that was cut short. libjpeg decodes them."""
    stream.seek(max(size_of(stream) - MIN_UNWRITTEN_BYTES, 0))
    if any(stream.read()):
        return False
    stream.seek(0)
    return END not in stream.read().rpartition(bytes([0xFF, _SCAN]))[2]


def with_end_marker(content: bytes, decode: Callable[[bytes], bytes]) -> bytes | None:
    """The file, ended after its last scan, or ``None`` if any of its pixels are missing.

    libjpeg paints what a scan lacks in grey, with no error. So the scan is whole if bytes after it change no pixel.
    """
    if (end := _end_of_last_scan(content)) is None:
        return None
    ended = content[:end] + END
    return ended if decode(ended) == decode(content[:end] + _FILLER + END) else None


def _end_of_last_scan(content: bytes) -> int | None:
    """The last scan is the one that brings the last of each colour's 64 coefficients to full precision."""
    offset, missing, is_progressive = 2, set(), False
    while content[offset : offset + 1] == b"\xff" and offset + 4 < len(content):
        if (kind := content[offset + 1]) == 0xFF:  # padding
            offset += 1
            continue
        length = int.from_bytes(content[offset + 2 : offset + 4])
        header, offset = content[offset + 4 : offset + 2 + length], offset + 2 + length
        if kind in _FRAME_KINDS:
            missing = {(colour, coefficient) for colour in header[6::3] for coefficient in range(64)}
            is_progressive = kind == 0xC2
        elif kind == _SCAN and missing and len(header) > 3 and (end := _SCAN_END.search(content, offset)):
            first, last, precision = header[-3:] if is_progressive else (0, 63, 0)
            if precision & 0x0F == 0:
                missing -= {(colour, number) for colour in header[1:-3:2] for number in range(first, last + 1)}
            offset = end.start()
            if not missing:
                return offset
    return None
