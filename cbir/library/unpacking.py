"""Refuses a ZIP, workbook or gz file that would take too much to unpack, before it is parsed."""

import gzip
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from cbir.errors import UserError

MAX_RATIO = 200
"""Tracker exports pack to between a third and a fiftieth of their size."""
MAX_WORKBOOK_TEXT_BYTES = 32 * 2**20
"""Of all but the sheets, which alone are streamed."""
# zipfile unpacks the other methods with no bound on memory.
USUAL_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

_PIECE_BYTES = 2**22
_MAX_LISTING_BYTES = 16 * 2**20


class LongListing(UserError):
    pass


class _ShortReads(io.BufferedReader):
    """zipfile reads the whole list of entries in one go, before they can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _MAX_LISTING_BYTES:
            raise LongListing("A ZIP lists too many files. Split it into several.")
        return super().read(size)


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(_ShortReads(file))  # type: ignore[arg-type]


def require_modest_entries(name: str, entries: Sequence[zipfile.ZipInfo], most_bytes: int) -> None:
    """zipfile gives no more of an entry than the size that is listed."""
    if any(entry.compress_type not in USUAL_METHODS for entry in entries):
        raise UserError(f"{name} is packed by an unusual method. Unpack it yourself.")
    for some in (entries, *([entry] for entry in entries)):
        packed, unpacked = sum(e.compress_size for e in some), sum(e.file_size for e in some)
        _require_modest(name, packed, unpacked, most_bytes)


def require_modest_workbook(path: Path, most_bytes: int) -> None:
    with path.open("rb") as file, open_zip(file) as workbook:
        require_modest_entries(path.name, workbook.filelist, most_bytes)
        sheets = [part for part in workbook.filelist if "/worksheets/" in f"/{part.filename}"]
        rest = sum(p.file_size for p in workbook.filelist if "/media/" not in p.filename)
        rest -= sum(part.file_size for part in sheets)
        if rest > MAX_WORKBOOK_TEXT_BYTES or any(_has_long_row(workbook, s) for s in sheets):
            raise UserError(f"{path.name} holds too much text for a workbook. Save it as CSV.")


def require_modest_gzip(path: Path, most_bytes: int) -> None:
    """It lists no size that can be trusted."""
    with path.open("rb") as packed, gzip.open(packed) as file:
        while file.read(_PIECE_BYTES):
            _require_modest(path.name, packed.tell(), file.tell(), most_bytes)


def _has_long_row(workbook: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> bool:
    with workbook.open(sheet) as file:
        while len(piece := file.read(_PIECE_BYTES)) == _PIECE_BYTES:
            if b"row>" not in piece:
                return True
    return False


def _require_modest(name: str, packed: int, unpacked: int, most_bytes: int) -> None:
    if unpacked > most_bytes:
        limit = f"{most_bytes >> 30} GB" if most_bytes >> 30 else f"{most_bytes >> 20} MB"
        raise UserError(f"{name} is over the limit of {limit} unpacked. Split it into several.")
    if unpacked > max(_PIECE_BYTES, MAX_RATIO * packed):
        raise UserError(
            f"{name} unpacks to over {MAX_RATIO} times its size. "
            "If it is what you meant to send, unpack it or save it as CSV first."
        )
