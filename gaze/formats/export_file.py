"""A tracker's export on disk, streamed as lines or as a table, whatever its suffix says."""

import csv
import gzip
import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

from cbir.errors import UserError
from cbir.library.tables import DELIMITERS
from cbir.library.text_files import MAX_TEXT_BYTES, encoding_of, require_size, whole_lines
from gaze.formats.sheet import Sheet, column_key

MAX_EXPORT_BYTES = 8 * 2**30
LONGEST_LINE = 2**24
HEAD_BYTES = 2**22
HEADER_WITHIN_LINES = 100
PROGRESS_ROWS = 10_000

Progress = Callable[[float], None]
"""Told now and then what share of the file has been read."""

# jsPsych keeps all of a trial's samples in one cell.
csv.field_size_limit(LONGEST_LINE)


class ExportFile:
    def __init__(self, path: Path, progress: Progress = lambda share: None) -> None:
        self._progress = progress
        require_size(path, MAX_EXPORT_BYTES)
        self.path = path
        self.name = path.name
        with path.open("rb") as file:
            self.signature = file.read(16)
        self.is_workbook = self.signature.startswith(b"PK\x03\x04")
        self.is_gzip = self.signature.startswith(b"\x1f\x8b")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to recognise the format by."""
        return [] if self.is_workbook else list(islice(self.lines(), HEADER_WITHIN_LINES))

    def lines(self) -> Iterator[str]:
        with self.open_bytes() as file:
            size = self.path.stat().st_size
            text = io.TextIOWrapper(file, self.encoding, errors="replace")
            for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), "")):
                if number % PROGRESS_ROWS == PROGRESS_ROWS - 1:
                    self._progress(os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)
                line = line if number else line.removeprefix("\ufeff")
                yield line if line.isascii() else plain_text(line)

    def sheet(self, *columns: str) -> Sheet | None:
        """The table whose header has all these columns. "a|b" means either."""
        wanted = [{column_key(name) for name in column.split("|")} for column in columns]
        for delimiter, number, header, keys in self._possible_headers:
            if all(names & keys for names in wanted):
                return Sheet(self, header, number, delimiter)
        return None

    def likely_columns(self) -> list[str]:
        """Of a table in no known format: its first row with the most different names."""
        names = (
            list(dict.fromkeys(cell.strip() for cell in header if any(map(str.isalpha, cell))))
            for _, _, header, _ in self._possible_headers
        )
        return max(names, key=len, default=[])

    def workbook_as_csv(self) -> str:
        require_size(self.path, MAX_TEXT_BYTES)
        text = io.StringIO()
        csv.writer(text).writerows(self._workbook_rows())
        return text.getvalue()

    @cached_property
    def _possible_headers(self) -> list[tuple[str, int, list[str], set[str]]]:
        if self.is_workbook:
            first_rows = {",": list(islice(self._workbook_rows(), HEADER_WITHIN_LINES))}
        else:
            first_rows = {
                delimiter: [next(split_rows([line[:200_000]], delimiter)) for line in self.head]
                for delimiter in DELIMITERS
            }
        return [
            (delimiter, number, cells, set(map(column_key, cells)))
            for delimiter, rows in first_rows.items()
            for number, cells in enumerate(rows, 1)
        ]

    def rows_after(self, line: int, delimiter: str) -> Iterator[list[str]]:
        if self.is_workbook:
            return islice(self._workbook_rows(), line, None)
        return split_rows(islice(self.lines(), line, None), delimiter)

    def _workbook_rows(self) -> Iterator[list[str]]:
        import openpyxl

        try:
            with self.path.open("rb") as file:
                sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
                stated_rows = sheet.max_row or 1
                sheet.reset_dimensions()  # Some programs state them wrongly.
                for number, row in enumerate(sheet.values, 1):
                    if number % PROGRESS_ROWS == 0:
                        self._progress(min(number / stated_rows, 1))
                    yield ["" if cell is None else plain_text(str(cell)).strip() for cell in row]
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            ValueError,
            SyntaxError,
            OSError,
        ) as error:
            raise UserError(
                f"{self.name} is not a whole xlsx workbook. If it is a ZIP, unpack it first."
            ) from error

    @cached_property
    def encoding(self) -> str:
        with self.open_bytes() as file:
            start = file.read(HEAD_BYTES)
        return encoding_of(whole_lines(start) if len(start) == HEAD_BYTES else start, self.name)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with gzip.open(self.path) if self.is_gzip else self.path.open("rb") as file:
                yield cast(IO[bytes], file)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{self.name} is damaged or cut short. Copy it again.") from error


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == "\t":
        return map(_split_at_tabs, lines)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in rows)


def _split_at_tabs(line: str) -> list[str]:
    # Trackers do not quote these cells, and a logged key may be a lone quote.
    line = line.rstrip("\r\n ").replace('"', "")
    cells = line.split("\t")
    # Stripping every cell of every row would double the time for a large export.
    return [cell.strip() for cell in cells] if " \t" in line or "\t " in line else cells


def plain_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
