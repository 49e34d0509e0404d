"""Makes a ZIP piece by piece, so that it can be sent while it is written."""

import csv
import io
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from django.db.models import Model, QuerySet

from cbir.lib.chunking import chunks
from cbir.lib.csv_text import guarded
from cbir.maintenance.archives.layout import Row

M = TypeVar("M", bound=Model)


class Entry(NamedTuple):
    name: str
    pieces: Iterable[bytes]
    method: int = ZIP_DEFLATED


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: Any) -> int:
        self.written += data
        return len(data)

    def drain(self) -> bytes:
        data, self.written = bytes(self.written), bytearray()
        return data


def zipped(entries: Iterable[Entry]) -> Iterator[bytes]:
    """After a failure the list of entries is never sent, so a part cannot pass for the whole."""
    pipe = _Pipe()
    with ZipFile(pipe, "w") as archive:
        for entry in entries:
            info = ZipInfo(entry.name, time.localtime()[:6])
            info.compress_type = entry.method
            # A photo is never large enough to need ZIP64, which costs 20 bytes an entry.
            with archive.open(info, "w", force_zip64=entry.method != ZIP_STORED) as packed:
                for piece in entry.pieces:
                    packed.write(piece)
                    if pipe.written:
                        yield pipe.drain()
    yield pipe.drain()


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(2**20):
            yield piece


def table(kind: type[Row], rows: Iterable[dict[str, Any]]) -> Entry:
    """Numbers keep every digit, so that they are read back exactly."""
    columns = list(kind.model_fields)
    cells = ([_cell(row[name]) for name in columns] for row in rows)
    lines = chain[Iterable[object]]([columns], cells)

    def pieces() -> Iterator[bytes]:
        yield "".encode("utf-8-sig")
        for some in chunks(lines, 1000):
            text = io.StringIO()
            csv.writer(text).writerows(some)
            yield text.getvalue().encode()

    return Entry(kind.FILE, pieces())


def json_lines(kind: type[Row], rows: Iterable[Row]) -> Entry:
    return Entry(kind.FILE, (f"{row.model_dump_json()}\n".encode() for row in rows))


def pages_of(rows: QuerySet[M], size: int = 500) -> Iterator[list[M]]:
    """By id. No cursor stays open meanwhile: under SQLite, that would fail the next write."""
    ids = list(rows.order_by("pk").values_list("pk", flat=True))
    for some in chunks(ids, size):
        yield list(rows.filter(pk__in=some).order_by("pk"))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return guarded(value) if isinstance(value, str) else value
