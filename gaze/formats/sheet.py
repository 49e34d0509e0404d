"""A streamed table whose columns are found by name, since users choose which ones to export."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from cbir.lib.errors import UserError
from cbir.lib.numbers import decimal_mark, parse_number
from cbir.lib.tables import BadRow, Header, NumberedRow, Row, data_rows
from cbir.lib.wording import some_of

if TYPE_CHECKING:
    from gaze.formats.export_file import ExportFile

ABSENT = -1
"""The position of a column that the file lacks. Every row ends with an empty cell."""

_UNIT = re.compile(r"[(\[\uff08\uff3b](.*)[)\]\uff09\uff3d]\s*$")
MILLISECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1e3),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1.0),
    **dict.fromkeys(("us", "μs", "microsecond", "microseconds"), 1e-3),
    **dict.fromkeys(("ns", "nanosecond", "nanoseconds"), 1e-6),
}
"""In each unit of time."""


def column_key(name: str) -> str:
    """'Gaze point X [DACS px]' gives 'gazepointx'."""
    return _letters(_UNIT.sub("", name[:200]))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


class Sheet:
    def __init__(self, file: "ExportFile", header: Header) -> None:
        self.file = file
        self.header = [name.strip() for name in header.cells]
        self.delimiter = header.delimiter
        self.header_line = self.line = header.line
        self._marks: dict[int, str | None] = {}

    def find(self, *names: str, units: tuple[str, ...] | None = None) -> int:
        """The position of the first name that the file has, in one of `units` if they are given."""
        for key in map(column_key, names):
            for position, name in enumerate(self.header):
                if column_key(name) == key and (units is None or self.unit(position) in units):
                    return position
        return ABSENT

    def find_chosen(self, chosen: str | None, *usual: str) -> int:
        """The column that the user named, which must exist, or else one of the usual ones."""
        if chosen is None:
            return self.find(*usual)
        position = self.header.index(chosen) if chosen in self.header else self.find(chosen)
        if position == ABSENT:
            known = some_of([name for name in self.header if name], 30)
            raise UserError(f"{self.file.name} has no column named {chosen!r}. It has: {known}.")
        return position

    def unit(self, position: int) -> str:
        unit = _UNIT.search(self.header[position]) if position != ABSENT else None
        return _letters(unit[1]) if unit else ""

    @property
    def has_header(self) -> bool:
        return self.header[0] != "Column 1"

    def milliseconds_per_unit(self, position: int, unlabelled: float) -> float:
        """From a name such as 'Time [s]' or 'time_us'."""
        ending = re.split(r"[ _.]", self.header[position].casefold())[1:] if position >= 0 else []
        return MILLISECONDS.get(self.unit(position) or "".join(ending[-1:]), unlabelled)

    @cached_property
    def first_rows(self) -> list[Row]:
        return [row for _, row in islice(self.numbered_rows(), 2000)]

    def __iter__(self) -> Iterator[Row]:
        for line, row in self.numbered_rows():
            self.line = line
            yield row

    def number(self, row: Row, position: int) -> float:
        """NaN for a missing value."""
        cell = row[position]
        if not cell:
            return math.nan
        if "." not in cell or self._mark(position) == ".":
            try:
                if abs(value := float(cell)) < 1e20:
                    return value
            except ValueError:
                pass
        try:
            return parse_number(cell.strip(), self._mark(position))
        except ValueError as problem:
            raise self.error(f"{self.header[position]} is {cell[:40]!r}, {problem}") from None

    def error(self, problem: str) -> UserError:
        return BadRow.at(self.file.name, self.line, problem)

    def _is_header(self, row: Row) -> bool:
        return [cell.strip("\ufeff ") for cell in row[:2]] == self.header[:2]

    def _mark(self, position: int) -> str | None:
        """The column's decimal mark or, where its first rows do not show one, the table's."""
        if position not in self._marks:
            own = {row[position].strip() for row in self.first_rows}
            others = (cell.strip() for row in self.first_rows[:200] for cell in row)
            self._marks[position] = decimal_mark(own, "\t") or decimal_mark(
                own.union(others), self.delimiter
            )
        return self._marks[position]

    def numbered_rows(self) -> Iterator[NumberedRow]:
        """Less the last, if it is a spreadsheet's totals."""
        held, is_named_so = None, False
        rows = self.file.rows_after(self.header_line, self.delimiter)
        for numbered in data_rows(self.file.name, rows, len(self.header), self._is_header):
            if held:
                yield held
                is_named_so = True
            held = numbered if numbered[1][0].casefold() in ("total", "grand total") else None
            if not held:
                yield numbered
        if held and is_named_so:
            yield held
