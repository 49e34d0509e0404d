"""A tracker's export on disk: its first lines, and the table that they begin."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from cbir.lib.data_files import DataFile, Progress
from cbir.lib.numbers import MISSING
from cbir.lib.tables import DELIMITERS, HEADER_WITHIN_LINES, Header, NumberedRow, Row, split_rows
from gaze.formats.media import to_number
from gaze.formats.sheet import Sheet, column_key

MAX_EXPORT_BYTES = 8 * 2**30
_HEAD_LINE = 200_000
_HEAD_CHARACTERS = 5 * _HEAD_LINE


class ExportFile(DataFile):
    def __init__(
        self, path: Path, progress: Progress = lambda share: None, *, is_kept: bool = False
    ) -> None:
        """A kept original was read once, and no later limit may stop an erasure from it."""
        super().__init__(path, MAX_EXPORT_BYTES, progress)
        if not is_kept:
            self.require_modest(MAX_EXPORT_BYTES)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to recognise the format by."""
        head, room = [], _HEAD_CHARACTERS
        for line in () if self.is_workbook else islice(self.lines(), HEADER_WITHIN_LINES):
            head.append(line[:_HEAD_LINE])
            if (room := room - len(head[-1])) <= 0:
                break
        return head

    def sheet(self, *columns: str) -> Sheet | None:
        """The table whose header has all these columns. "a|b" means either."""
        wanted = [{column_key(name) for name in column.split("|")} for column in columns]
        for header, keys in self._possible_headers:
            if all(names & keys for names in wanted):
                return Sheet(self, header)
        return None

    def likely_sheet(self) -> Sheet | None:
        """Of a table in no known format. One with no header has columns "Column 1" and so on."""
        rows_by_delimiter = self._first_rows | self._first_rows_at_spaces
        tables = (_likely_table(rows, delimiter) for delimiter, rows in rows_by_delimiter.items())
        found = max(filter(None, tables), key=lambda table: table[0], default=None)
        return found and Sheet(self, found[1])

    @cached_property
    def _first_rows(self) -> dict[str, list[Row]]:
        if self.is_workbook:
            return {",": list(islice(self.first_sheet(), HEADER_WITHIN_LINES))}
        return {delimiter: self._head_split_at(delimiter) for delimiter in DELIMITERS}

    @property
    def _first_rows_at_spaces(self) -> dict[str, list[Row]]:
        """Only for mapping, since any sentence would pass for a header."""
        return {" ": self._head_split_at(" ")}

    def _head_split_at(self, delimiter: str) -> list[Row]:
        rows = [next(self.split([line], delimiter, n))[1] for n, line in enumerate(self.head, 1)]
        # R numbers the rows, and gives that column no cell in the header.
        is_longer = all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:])
        if len(rows) > 1 and is_longer and self.head[1].startswith('"1"'):
            rows[0].insert(0, "")
        return rows

    @cached_property
    def _possible_headers(self) -> list[tuple[Header, set[str]]]:
        return [
            (Header(number, delimiter, cells), set(map(column_key, cells)))
            for delimiter, rows in self._first_rows.items()
            for number, cells in enumerate(rows, 1)
        ]

    def rows_after(self, line: int, delimiter: str) -> Iterator[NumberedRow]:
        if self.is_workbook:
            return islice(enumerate(self.first_sheet(), 1), line, None)
        return self.split(islice(self.lines(), line, None), delimiter, line + 1)

    def split(self, lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[NumberedRow]:
        """Numbered as a spreadsheet would, so a cell of several lines counts once."""
        if delimiter == "\t":
            return enumerate(map(_split_at_tabs, lines), first_line)
        rows = split_rows(self.name, lines, delimiter, first_line)
        return enumerate((row for _, row in rows), first_line)


def _likely_table(rows: list[Row], delimiter: str) -> tuple[tuple[int, ...], Header] | None:
    """How well it fits, and its header."""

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
            return fit, Header(line + 1, delimiter, header)
    names = [f"Column {number}" for number in range(1, max(map(len, rows[first:])) + 1)]
    start = next(n for n, row in enumerate(rows) if len(row) >= width)
    return fit, Header(min(start, first), delimiter, names)


def _split_at_tabs(line: str) -> list[str]:
    # Trackers do not quote these cells, and a logged key may be a lone quote.
    line = line.rstrip("\r\n ").replace('"', "")
    cells = line.split("\t")
    # Stripping every cell of every row would double the time for a large export.
    return [cell.strip() for cell in cells] if " \t" in line or "\t " in line else cells
