"""A tracker's export on disk, streamed as lines or as a table, whatever its suffix says."""

import csv
import gzip
import io
import math
import os
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

from cbir.lib.errors import UserError
from cbir.lib.numbers import MISSING
from cbir.lib.tables import DELIMITERS
from cbir.lib.text_files import MAX_TEXT_BYTES, encoding_of, require_size, text_of, whole_lines
from cbir.lib.zip_guards import require_modest_gzip, require_modest_workbook
from gaze.formats.media import to_number
from gaze.formats.sheet import Row, Sheet, column_key

MAX_EXPORT_BYTES = 8 * 2**30
LONGEST_LINE = 2**24
HEAD_BYTES = 2**22
HEADER_WITHIN_LINES = 100
PROGRESS_ROWS = 10_000
_HEAD_LINE = 200_000
_HEAD_CHARACTERS = 5 * _HEAD_LINE
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, SyntaxError, OSError)

Progress = Callable[[float], None]
"""Told now and then what share of the file has been read."""

# jsPsych keeps all of a trial's samples in one cell.
csv.field_size_limit(LONGEST_LINE)


class ExportFile:
    def __init__(
        self, path: Path, progress: Progress = lambda share: None, *, is_kept: bool = False
    ) -> None:
        """A kept original was read once, and no later limit may stop an erasure from it."""
        self._progress = progress
        require_size(path, MAX_EXPORT_BYTES)
        self.path = path
        self.name = path.name
        with path.open("rb") as file:
            self.signature = file.read(16)
        self.is_workbook = self.signature.startswith(b"PK\x03\x04")
        self.is_gzip = self.signature.startswith(b"\x1f\x8b")
        with suppress(*_DAMAGE):  # Reading it will name the damage.
            if self.is_workbook and not is_kept:
                require_modest_workbook(path, MAX_EXPORT_BYTES)
            if self.is_gzip and not is_kept:
                require_modest_gzip(path, MAX_EXPORT_BYTES)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to recognise the format by."""
        head, room = [], _HEAD_CHARACTERS
        for line in () if self.is_workbook else islice(self.lines(), HEADER_WITHIN_LINES):
            head.append(line[:_HEAD_LINE])
            if (room := room - len(head[-1])) <= 0:
                break
        return head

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

    def likely_sheet(self) -> Sheet | None:
        """Of a table in no known format. One with no header has columns "Column 1" and so on."""
        rows_by_delimiter = self._first_rows | self._first_rows_at_spaces
        tables = (_likely_table(rows, delimiter) for delimiter, rows in rows_by_delimiter.items())
        found = max(filter(None, tables), key=lambda table: table[0], default=None)
        return found and Sheet(self, *found[1:])

    def text(self, most_bytes: int = MAX_TEXT_BYTES) -> str:
        """All of it. A workbook's first sheet comes as CSV."""
        require_size(self.path, most_bytes)
        too_much = UserError(f"{self.name} unpacks to over {most_bytes >> 20} MB. Split it.")
        if self.is_workbook:
            text = io.StringIO()
            writer = csv.writer(text)
            for row in self._workbook_rows():
                writer.writerow(row)
                if text.tell() > most_bytes:
                    raise too_much
            return text.getvalue()
        with self.open_bytes() as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise too_much
        return text_of(data, self.name)

    @cached_property
    def _first_rows(self) -> dict[str, list[Row]]:
        if self.is_workbook:
            return {",": list(islice(self._workbook_rows(), HEADER_WITHIN_LINES))}
        return {delimiter: self._head_split_at(delimiter) for delimiter in DELIMITERS}

    @property
    def _first_rows_at_spaces(self) -> dict[str, list[Row]]:
        """Only for mapping, since any sentence would pass for a header."""
        return {" ": self._head_split_at(" ")}

    def _head_split_at(self, delimiter: str) -> list[Row]:
        rows = [next(split_rows([line], delimiter)) for line in self.head]
        # R numbers the rows, and gives that column no cell in the header.
        is_longer = all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:])
        if len(rows) > 1 and is_longer and self.head[1].startswith('"1"'):
            rows[0].insert(0, "")
        return rows

    @cached_property
    def _possible_headers(self) -> list[tuple[str, int, list[str], set[str]]]:
        return [
            (delimiter, number, cells, set(map(column_key, cells)))
            for delimiter, rows in self._first_rows.items()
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
        except _DAMAGE as error:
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


def _likely_table(rows: list[Row], delimiter: str) -> tuple[tuple[int, ...], Row, int, str] | None:
    """How well it fits, and its header, the header's line and the delimiter."""

    def numbers(row: Row) -> int:
        return sum(not math.isnan(to_number(cell)) for cell in row)

    def is_values(row: Row) -> bool:
        return numbers(row) + sum(cell.lower() in MISSING for cell in row if cell) >= 2

    widths = Counter(len(row) for row in rows if is_values(row))
    if not widths:
        return None
    ((width, count),) = widths.most_common(1)
    first = next(n for n, row in enumerate(rows) if len(row) >= width and is_values(row))
    fit = (delimiter != " ", count, numbers(rows[first]))
    # A header has a name above each of the numbers.
    numeric = [n for n, cell in enumerate(rows[first]) if not math.isnan(to_number(cell))]
    for line in reversed(range(first)):
        header = rows[line]
        named = sum(n < len(header) and any(map(str.isalpha, header[n])) for n in numeric)
        if named >= max(2, len(numeric) - 1) and len(header) >= width - 1:
            return fit, header, line + 1, delimiter
    names = [f"Column {number}" for number in range(1, max(map(len, rows[first:])) + 1)]
    start = next(n for n, row in enumerate(rows) if len(row) >= width)
    return fit, names, min(start, first), delimiter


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
