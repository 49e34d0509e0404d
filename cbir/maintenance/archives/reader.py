"""Reads a collection's archive within limits. Nothing is written under an entry's name."""

import csv
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from django.conf import settings
from pydantic import ValidationError

from cbir.lib.csv_text import unguarded
from cbir.lib.errors import UserError
from cbir.lib.tables import column_name
from cbir.library.imports.zip_files import name_of
from cbir.maintenance.archives.layout import MANIFEST, VERSION, Manifest, Row

MAX_ENTRIES = 400_000
LONGEST_LINE = 16 * 2**20
_MAX_LISTING_BYTES = 100 * 2**20
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)

R = TypeVar("R", bound=Row)


class BadArchive(UserError):
    """The message is the cause alone."""


class _ShortReads(io.BufferedReader):
    """zipfile reads the whole list of entries in one go, before they can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _MAX_LISTING_BYTES:
            raise BadArchive(f"it has over {MAX_ENTRIES:,} entries")
        return super().read(size)

    def close(self) -> None:
        """The file is the caller's to close."""


class Reader:
    """It may have been unpacked and zipped again, inside a folder."""

    def __init__(self, file: IO[bytes], most_unpacked: int | None = None) -> None:
        try:
            self._zip = ZipFile(_ShortReads(file))  # type: ignore[arg-type]
        except (*_DAMAGE, ValueError, OSError) as error:
            raise BadArchive("it is not a ZIP, or is damaged or cut short") from error
        listed = self._zip.infolist()
        if len(listed) > MAX_ENTRIES:
            raise BadArchive(f"it has over {MAX_ENTRIES:,} entries")
        # zipfile unpacks the other methods with no bound on memory.
        if any(
            e.flag_bits & 1 or e.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for e in listed
        ):
            raise BadArchive("it has a password, or is packed by an unusual method")
        unpacked = sum(entry.file_size for entry in listed)
        if most_unpacked and unpacked > most_unpacked:
            raise BadArchive(f"it unpacks to over {most_unpacked / 2**30:g} GB")
        if unpacked > shutil.disk_usage(settings.DATA_DIR).free:
            raise BadArchive("the disk has too little room for what is in it")
        self._entries = {name_of(entry): entry for entry in listed}
        manifests = [name for name in self._entries if name.split("/")[-1] == MANIFEST]
        if not manifests:
            raise BadArchive(f"it has no {MANIFEST}, so it is not an exported collection")
        self._folder = min(manifests, key=len).removesuffix(MANIFEST)
        with self._open(MANIFEST) as packed, _checking(MANIFEST):
            self.manifest = Manifest.model_validate_json(packed.read(LONGEST_LINE))
        if self.manifest.version > VERSION:
            raise BadArchive("a newer version of Lookalike made it; update this one first")

    @contextmanager
    def copy_of(self, name: str, most_bytes: int) -> Iterator[IO[bytes]]:
        """Whole and checked, before anything is done with it."""
        with tempfile.TemporaryFile() as copy:
            with self._open(name, most_bytes) as packed:
                shutil.copyfileobj(packed, copy)
            copy.seek(0)
            yield copy

    def rows(self, kind: type[R]) -> Iterator[R]:
        parse = _csv_rows if kind.FILE.endswith(".csv") else _json_rows
        rows = parse(kind, self._lines(kind.FILE))
        yield from islice(rows, kind.MAX_ROWS)
        if next(rows, None):
            raise BadArchive(f"{kind.FILE} has over {kind.MAX_ROWS:,} rows")

    def _lines(self, name: str) -> Iterator[str]:
        with self._open(name) as packed, io.TextIOWrapper(packed, "utf-8-sig", newline="") as text:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise BadArchive(f"{name} has a line of over {LONGEST_LINE // 2**20} MB")
                yield line

    @contextmanager
    def _open(self, name: str, most_bytes: int | None = None) -> Iterator[IO[bytes]]:
        if not (entry := self._entries.get(self._folder + name)):
            raise BadArchive(f"{name} is missing from it")
        if most_bytes and entry.file_size > most_bytes:
            raise BadArchive(f"{name} is over {most_bytes // 2**20:,} MB")
        try:
            with self._zip.open(entry) as packed:
                yield packed
        except UnicodeError as error:
            raise BadArchive(f"{name} is damaged, or is not saved as UTF-8") from error
        except (*_DAMAGE, ValueError) as error:
            raise BadArchive(f"{name} is damaged") from error


def _csv_rows(kind: type[R], lines: Iterator[str]) -> Iterator[R]:
    reader = csv.reader(lines)
    try:
        header = [column_name(cell) for cell in next(reader, [])]
        for name, field in kind.model_fields.items():
            if field.is_required() and name not in header:
                raise BadArchive(f"{kind.FILE} has no column {name}; it needs commas and a header")
        for cells in (cells for cells in reader if "".join(cells).strip()):
            with _checking(f"{kind.FILE}, line {reader.line_num:,}"):
                if len(cells) != len(header):
                    raise ValueError(f"it has {len(cells)} cells, and the header {len(header)}")
                row = kind.model_validate(dict(zip(header, map(unguarded, cells), strict=True)))
            yield row
    except csv.Error as error:
        raise BadArchive(f"{kind.FILE}, line {reader.line_num:,}: {error}") from error


def _json_rows(kind: type[R], lines: Iterator[str]) -> Iterator[R]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            with _checking(f"{kind.FILE}, line {number:,}"):
                row = kind.model_validate_json(line)
            yield row


@contextmanager
def _checking(where: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        first = invalid.errors()[0]
        place = "".join(f"{str(part)[:50]}: " for part in first["loc"][:3])
        raise BadArchive(f"{where}: {place}{first['msg']}") from None
    except ValueError as error:
        raise BadArchive(f"{where}: {error}") from None
