"""Refuses a ZIP, workbook or gz file that would take too much to unpack, before it is parsed."""

import gzip
import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from xml.parsers import expat

from cbir.lib.errors import UserError
from cbir.lib.wording import byte_size

MAX_RATIO = 200
"""Tracker exports pack to between a third and a fiftieth of their size."""
MAX_WORKBOOK_TEXT_BYTES = 32 * 2**20
"""Of all but the sheets, which alone are streamed."""
MAX_SHEET_ROWS = 2**20
"""Excel's own limit."""
MAX_STRINGS = 1_500_000
MAX_ELEMENTS = 250_000
"""Of XML: in one row or string, and outside them all."""
# zipfile unpacks the other methods with no bound on memory.
USUAL_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# Which of these zipfile raises depends on the byte that was hit.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, KeyError, OverflowError, RuntimeError, ValueError),
)

_ENCRYPTED = 0x1
_PIECE_BYTES = 2**22
_MAX_LISTING_BYTES = 16 * 2**20
_PARSED_PARTS = ("sharedStrings.xml", "styles.xml", "workbook.xml")


class BadZip(UserError):
    """The message is the cause alone."""


class DamagedZip(BadZip):
    pass


class _ShortReads(io.BufferedReader):
    """zipfile reads the whole list of entries in one go, before they can be counted."""

    limit: int

    def read(self, size: int | None = -1) -> bytes:
        if size and size > self.limit:
            raise BadZip(f"its list of entries is over {byte_size(self.limit)}")
        return super().read(size)

    def close(self) -> None:
        """The file is the caller's to close."""


def open_zip(file: IO[bytes], max_listing_bytes: int | None = None) -> zipfile.ZipFile:
    reader = _ShortReads(file)  # type: ignore[arg-type]
    reader.limit = max_listing_bytes or _MAX_LISTING_BYTES
    try:
        return zipfile.ZipFile(reader)
    except (*DAMAGE, OSError) as error:
        raise DamagedZip("it is not a ZIP, or is damaged or cut short") from error


def require_unpackable(
    archive: zipfile.ZipFile,
    wanted: Sequence[zipfile.ZipInfo],
    folder: Path,
    max_entries: int,
    max_bytes: int | None,
    fix: str = "",
) -> None:
    """From the list of entries alone: zipfile gives no more of one than the size that is listed.

    `folder` is on the disk that will hold them. `fix` ends a refusal that the sender can mend.
    """
    unpacked = sum(entry.file_size for entry in wanted)
    if len(archive.filelist) > max_entries:
        raise BadZip(f"it has over {max_entries:,} entries{fix}")
    if any(entry.flag_bits & _ENCRYPTED for entry in wanted):
        raise BadZip(f"it has a password{fix}")
    if max_bytes and unpacked > max_bytes:
        raise BadZip(f"it unpacks to over {byte_size(max_bytes)}{fix}")
    if unpacked > shutil.disk_usage(folder).free:
        raise BadZip("the disk has too little room for what is in it")


def require_usual_methods(entries: Iterable[zipfile.ZipInfo], fix: str = "") -> None:
    if any(entry.compress_type not in USUAL_METHODS for entry in entries):
        raise BadZip(f"it is packed by an unusual method{fix}")


def require_modest_entries(name: str, entries: Sequence[zipfile.ZipInfo], most_bytes: int) -> None:
    require_usual_methods(entries)
    for some in (entries, *([entry] for entry in entries)):
        packed, unpacked = sum(e.compress_size for e in some), sum(e.file_size for e in some)
        _require_modest(name, packed, unpacked, most_bytes)


def require_modest_members(name: str, packed: int, paths: Sequence[Path], most_bytes: int) -> None:
    """A ZIP's files may be packed again, and the two ratios would multiply."""
    total = 0
    for path in paths:
        size = path.stat().st_size
        for unpacked in _inner_sizes(path):
            size = max(size, unpacked)
            _require_modest(name, packed, total + size, most_bytes)
        total += size


def require_modest_workbook(path: Path, most_bytes: int) -> None:
    with path.open("rb") as file, open_zip(file) as workbook:
        require_modest_entries(path.name, workbook.filelist, most_bytes)
        sheets = list(filter(_is_sheet, workbook.filelist))
        rest = sum(p.file_size for p in workbook.filelist if "/media/" not in p.filename)
        rest -= sum(part.file_size for part in sheets)
        census = _Census(path.name)
        census.require(rest <= MAX_WORKBOOK_TEXT_BYTES)
        for sheet in sheets:  # Far quicker than the census, for the likeliest fault.
            census.require_rows(sum(p.count(b"</row>") for p in _pieces(workbook, sheet)))
        for part in workbook.filelist:
            if _is_sheet(part) or part.filename.endswith(_PARSED_PARTS):
                census.take(_pieces(workbook, part))


def require_modest_gzip(path: Path, most_bytes: int) -> None:
    """It lists no size that can be trusted."""
    with path.open("rb") as packed, gzip.open(packed) as file:
        while file.read(_PIECE_BYTES):
            _require_modest(path.name, packed.tell(), file.tell(), most_bytes)


def _inner_sizes(path: Path) -> Iterator[int]:
    """The unpacked size so far. Its reader will name any damage."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        while file.read(_PIECE_BYTES):
            yield file.tell()
    with suppress(DamagedZip), path.open("rb") as packed, open_zip(packed) as inner:
        yield sum(entry.file_size for entry in inner.filelist)


def _is_sheet(part: zipfile.ZipInfo) -> bool:
    return "/worksheets/" in f"/{part.filename}"


def _pieces(workbook: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Its reader will name any damage, which must not spare the other parts their check."""
    with suppress(*DAMAGE, OSError), workbook.open(part) as file:
        yield from iter(partial(file.read, _PIECE_BYTES // 16), b"")


class _Census:
    """Counts what openpyxl would hold: one row or string at a time, and all that lies outside."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.outside = self.outside_bytes = 0

    def require(self, is_modest: bool) -> None:
        if not is_modest:
            raise UserError(
                f"{self.name} holds too much text or formatting for a workbook. Save it as CSV."
            )

    def require_rows(self, rows: float) -> None:
        if rows > MAX_SHEET_ROWS:
            raise UserError(
                f"{self.name} has a sheet of over {MAX_SHEET_ROWS:,} rows. Save it as CSV."
            )

    def take(self, pieces: Iterable[bytes]) -> None:
        rows = strings = depth = inside = inside_bytes = 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal rows, strings, depth, inside, inside_bytes
            if depth:
                depth += 1
                inside += 1
            elif (kind := tag.rpartition(":")[2]) in ("row", "si"):
                depth, inside, inside_bytes = 1, 0, 0
                if kind == "si":
                    strings += 1
                else:
                    rows = max(rows + 1, int(float(attributes.get("r", 0))))
            else:
                self.outside += 1

        def end(_: str) -> None:
            nonlocal depth
            if depth:
                depth -= 1

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.EntityDeclHandler = lambda *_: self.require(False)
        with suppress(expat.ExpatError, ValueError, OverflowError):  # openpyxl stops there too.
            for piece in pieces:
                before = rows, strings
                parser.Parse(piece)
                if depth:
                    inside_bytes += len(piece)
                elif before == (rows, strings):
                    self.outside_bytes += len(piece)
                self.require(inside_bytes <= _PIECE_BYTES and strings <= MAX_STRINGS)
                self.require(max(inside, self.outside) <= MAX_ELEMENTS)
                self.require(self.outside_bytes <= MAX_WORKBOOK_TEXT_BYTES)
                self.require_rows(rows)
        self.require_rows(rows)


def _require_modest(name: str, packed: int, unpacked: int, most_bytes: int) -> None:
    if unpacked > most_bytes:
        limit = byte_size(most_bytes)
        raise UserError(f"{name} is over the limit of {limit} unpacked. Split it into several.")
    if unpacked > max(_PIECE_BYTES, MAX_RATIO * packed):
        raise UserError(
            f"{name} unpacks to over {MAX_RATIO} times its size. "
            "If it is what you meant to send, unpack it or save it as CSV first."
        )
