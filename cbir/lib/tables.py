"""Reads a table of named columns, however a spreadsheet or a person saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cbir.lib.csv_text import unguarded
from cbir.lib.errors import UserError
from cbir.lib.numbers import decimal_mark, parse_number
from cbir.lib.text_files import MAX_TEXT_BYTES, read_text, require_size
from cbir.lib.workbooks import is_workbook, sheets_as_csv

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50


class MissingColumns(UserError):
    pass


@dataclass(frozen=True)
class Table:
    file_name: str
    delimiter: str
    columns: dict[str, list[str]]
    lines: list[int]
    """Each row's line in the file."""
    ignored_columns: list[str]

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.file_name}, line {self.lines[row]}: {problem}.")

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
    require_size(path, MAX_TEXT_BYTES)
    if not is_workbook(path):
        return parse_table(path.name, read_text(path), required, optional)
    problems = []
    for text in sheets_as_csv(path):
        try:
            return parse_table(path.name, text, required, optional)
        except MissingColumns as problem:
            problems.append(problem)
    raise problems[0] if problems else UserError(f"{path.name} has no sheet of cells.")


def parse_table(
    file_name: str, text: str, required: Sequence[str], optional: Sequence[str]
) -> Table:
    text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    lines = io.StringIO(text, newline="").readlines()
    header_line, delimiter, header = _find_header(file_name, lines, required)
    wanted = [name for name in dict.fromkeys((*required, *optional)) if name in header]
    for name in wanted:
        if header.count(name) > 1:
            raise UserError(f"{file_name} has two columns named {name}. Remove or rename one.")
    positions = {name: header.index(name) for name in wanted}
    ignored = [name for name in header if name and name not in wanted]
    table = Table(file_name, delimiter, {name: [] for name in wanted}, [], ignored)

    reader = csv.reader(
        lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = header_line + 1
    try:
        for raw_cells in reader:
            cells = [unguarded(cell.strip()) for cell in raw_cells]
            # Files that were joined end to end repeat their header.
            is_header = all(
                column_name(cell) == name for cell, name in zip(cells, header, strict=False)
            )
            if any(cells) and not is_header:
                table.lines.append(line)
                if any(cells[len(header) :]):
                    raise table.error(
                        -1,
                        f"the header has {len(header)} cells and this row has {len(cells)}. "
                        f"A value that contains {delimiter!r} needs double quotes around it",
                    )
                for name, position in positions.items():
                    table.columns[name].append(cells[position] if position < len(cells) else "")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{file_name}, line {line}: check its double quotes ({error}).") from error
    if not table.lines:
        raise UserError(f"{file_name} has a header but no rows.")
    return table


def _find_header(
    file_name: str, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The line number, delimiter and names of the first line that has every required column."""
    fewest_missing = list(required)
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            header = [column_name(cell) for cell in cells]
            missing = [name for name in required if name not in header]
            if not missing:
                return number, delimiter, header
            fewest_missing = min(fewest_missing, missing, key=len)
    raise MissingColumns(
        f"{file_name} has no column named {', '.join(fewest_missing)}. "
        f"It needs a header row with: {','.join(required)}"
    )


def column_name(cell: str) -> str:
    """'Duration (ms)' gives 'duration_ms'."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")
