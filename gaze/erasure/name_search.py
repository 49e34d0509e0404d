"""Looks for a viewer's name in stored files that no reader has made sense of."""

import gzip
import re
from collections.abc import Iterable, Iterator, Set
from pathlib import PurePosixPath
from typing import IO, cast

from django.core.files.storage import default_storage

from cbir.lib.zip_guards import DAMAGE, BadZip, open_zip, require_usual_methods

MAX_SEARCHED_BYTES = 256 * 2**20
_PIECE_BYTES = 2**20
_OVERLAP_BYTES = 1024
_MAX_DEPTH = 2
"""A workbook in a ZIP."""


def mentions(paths: Iterable[str], names: Set[str]) -> bool | None:
    """As a whole word, in a file or in its name. None if not all could be searched."""
    spellings = {
        name.encode(encoding, "replace").replace(b"\0", b"")
        for name in names
        for encoding in ("utf-8", "cp1252", "utf-16-le")
    }
    either = b"|".join(map(re.escape, spellings))
    word = re.compile(rb"(?<![A-Za-z0-9])(?:%b)(?![A-Za-z0-9])" % either)
    searched = 0
    try:
        for path in paths:
            with default_storage.open(path) as file:
                for piece in _pieces(PurePosixPath(path).name, file):
                    if (searched := searched + len(piece)) > MAX_SEARCHED_BYTES:
                        return None
                    text = piece.replace(b"\0", b"")  # So that UTF-16 has words too.
                    if any(each in text for each in spellings) and word.search(text):
                        return True
    except (*DAMAGE, BadZip, OSError):
        return None
    return False


def _pieces(name: str, file: IO[bytes], depth: int = 0) -> Iterator[bytes]:
    yield name.encode(errors="replace")
    start = file.read(4)
    file.seek(0)
    if start.startswith(b"\x1f\x8b"):
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
    elif start == b"PK\x03\x04" and depth < _MAX_DEPTH:
        with open_zip(file) as archive:
            for entry in archive.infolist():
                require_usual_methods([entry])
                with archive.open(entry) as member:
                    yield from _pieces(entry.filename, member, depth + 1)
        return
    before = b""
    while piece := file.read(_PIECE_BYTES):
        yield before + piece
        before = piece[-_OVERLAP_BYTES:]
