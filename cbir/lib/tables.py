"""Reads a table of named columns, however a spreadsheet or a person saved it.

`split_rows` and `data_rows` stream any table. `read_table` holds a small one's columns in memory.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cbir.lib.csv_text import unguarded
from cbir.lib.data_files import LONGEST_LINE, DataFile
from cbir.lib.errors import UserError
from cbir.lib.numbers import decimal_mark, parse_number
from cbir.lib.text_files import MAX_TEXT_BYTES, plain_text

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 100
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SHEET_COLUMNS = 256

Row = list[str]
NumberedRow = tuple[int, Row]
"""With its line in the file, from 1."""

# jsPsych keeps all of a trial's samples in one cell.
csv.field_size_limit(LONGEST_LINE)


class MissingColumns(UserError):
    pass


class BadRow(UserError):
    @classmethod
    def at(cls, file_name: str, line: int, problem: str) -> "BadRow":
        return cls(f"{file_name}, line {line}: {problem}.")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: Row

    @cached_property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.cells]


def column_name(cell: str) -> str:
    """'Duration (ms)' gives 'duration_ms'."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def split_rows(
    file_name: str,
    lines: Iterable[str],
    delimiter: str,
    first_line: int = 1,
    *,
    trim: bool = True,
    strict: bool = False,
) -> Iterator[NumberedRow]:
    """`trim` drops the spaces around cells. `strict` refuses a quote that is out of place."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=trim, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells] if trim else cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise BadRow.at(file_name, line, f"check its double quotes ({error})") from error


def data_rows(
    file_name: str,
    rows: Iterable[NumberedRow],
    width: int,
    is_header: Callable[[Row], bool],
    advice: str = "",
) -> Iterator[NumberedRow]:
    """Less empty rows, and the header that files joined end to end repeat.

    Each is padded to `width`, and then ends with an empty cell. `advice` is for one that is wider.
    """
    for line, row in rows:
        if any(row) and not is_header(row):
            if any(row[width:]):
                problem = f"the header has {width} cells and this row has {len(row)}{advice}"
                raise BadRow.at(file_name, line, problem)
            yield line, row + [""] * max(1, width + 1 - len(row))


@dataclass(frozen=True)
class Table:
    file_name: str
    delimiter: str
    columns: dict[str, list[str]]
    lines: list[int]
    """Each row's line in the file."""
    ignored_columns: list[str]

    def error(self, row: int, problem: str) -> UserError:
        return BadRow.at(self.file_name, self.lines[row], problem)

    def texts(self, column: str, *, required: bool = False, longest: int = 0) -> list[str]:
        """A column that the file lacks reads as empty cells."""
        cells = self.columns.get(column, [""] * len(self.lines))
        for row, cell in enumerate(cells):
            if required and not cell:
                raise self.error(row, f"{column} is empty")
            if 0 < longest < len(cell):
                raise self.error(row, f"{column} is over {longest} characters long")
        return cells

    def numbers(self, *columns: str) -> NDArray[np.float64]:
        """(rows, columns), NaN where a value is missing. The columns share a decimal mark."""
        cells = [self.texts(column) for column in columns]
        distinct = {cell for column in cells for cell in column}
        mark = decimal_mark(distinct, self.delimiter)
        values = np.empty((len(self.lines), len(columns)))
        for position, column in enumerate(cells):
            for row, cell in enumerate(column):
                try:
                    values[row, position] = parse_number(cell, mark)
                except ValueError as problem:
                    raise self.error(row, f"{columns[position]} is {cell!r}, {problem}") from None
        return values


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Of a workbook, the first sheet that has the required columns."""
    file, problems = DataFile(path, MAX_TEXT_BYTES), []
    file.require_modest(MAX_UNPACKED_BYTES)
    for text in file.texts(MAX_TEXT_BYTES, MAX_SHEET_COLUMNS):
        try:
            return parse_table(file.name, text, required, optional)
        except MissingColumns as problem:
            problems.append(problem)
    raise problems[0]


def parse_table(
    file_name: str, text: str, required: Sequence[str], optional: Sequence[str]
) -> Table:
    lines = io.StringIO(plain_text(text), newline="").readlines()
    header = _find_header(file_name, lines, required)
    names, delimiter = header.names, header.delimiter
    wanted = {name: names.index(name) for name in (*required, *optional) if name in names}
    for name in wanted:
        if names.count(name) > 1:
            raise UserError(f"{file_name} has two columns named {name}. Remove or rename one.")
    ignored = [name for name in names if name and name not in wanted]
    table = Table(file_name, delimiter, {name: [] for name in wanted}, [], ignored)

    def is_header(row: Row) -> bool:
        return all(column_name(cell) == name for cell, name in zip(row, names, strict=False))

    rows = split_rows(file_name, lines[header.line :], delimiter, header.line + 1, strict=True)
    advice = f". A value that contains {delimiter!r} needs double quotes around it"
    for line, row in data_rows(file_name, rows, len(names), is_header, advice):
        table.lines.append(line)
        for name, position in wanted.items():
            table.columns[name].append(unguarded(row[position]))
    if not table.lines:
        raise UserError(f"{file_name} has a header but no rows.")
    return table


def _find_header(file_name: str, lines: list[str], required: Sequence[str]) -> Header:
    """The first line that has every required column."""
    fewest_missing = list(required)
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for delimiter in DELIMITERS:
            _, cells = next(split_rows(file_name, [line[:100_000]], delimiter, number))
            header = Header(number, delimiter, cells)
            if not (missing := [name for name in required if name not in header.names]):
                return header
            fewest_missing = min(fewest_missing, missing, key=len)
    raise MissingColumns(
        f"{file_name} has no column named {', '.join(fewest_missing)}. "
        f"It needs a header row with: {','.join(required)}"
    )
