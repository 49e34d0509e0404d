"""Pillow refuses a whole PNG for metadata that inflates past its limits, so that is left out."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from PIL.PngImagePlugin import MAX_TEXT_CHUNK, MAX_TEXT_MEMORY

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_HEADER, _CHECKSUM = 8, 4


def without_excess_metadata(file: IO[bytes]) -> IO[bytes]:
    """The file itself, or for such a PNG a copy in memory. Either is at its start."""
    excess = list(_excess_spans(file))
    file.seek(0)
    if not excess:
        return file
    copy = io.BytesIO()
    for start, end in excess:
        copy.write(file.read(start - file.tell()))
        file.seek(end)
    copy.write(file.read())
    copy.seek(0)
    return copy


def _excess_spans(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    file.seek(0)
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        return
    start, room = len(_SIGNATURE), MAX_TEXT_MEMORY
    while len(header := file.read(_HEADER)) == _HEADER:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND" or not kind.isalpha():
            return
        end = start + _HEADER + length + _CHECKSUM
        if kind in _METADATA:
            if length > room:
                yield start, end
            else:
                inflated = _inflated_length(kind, file.read(length))
                # What is left out counts too, which bounds the time spent inflating.
                room -= max(length, inflated)
                if inflated > MAX_TEXT_CHUNK or room < 0:
                    yield start, end
        start = file.seek(end)


def _inflated_length(kind: bytes, body: bytes) -> int:
    """0 if it is not compressed. It stops counting just past the limit."""
    rest = body.partition(b"\0")[2]
    if kind == b"tEXt" or (kind == b"iTXt" and rest.startswith(b"\0")):
        return 0
    compressed = rest[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else rest[1:]
    try:
        return len(zlib.decompressobj().decompress(compressed, MAX_TEXT_CHUNK + 1))
    except zlib.error:  # Pillow passes over it.
        return 0
