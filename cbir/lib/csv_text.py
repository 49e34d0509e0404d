"""Writes CSV whose text no spreadsheet runs as a formula, and reads such text back."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

Cell = str | float | None

# A spreadsheet that splits on semicolons or tabs starts a new cell after one, despite our quotes.
_CELL_START = r"(^|[;\t\r\n])"
# Text that already has the apostrophe gets another, so that taking one off always restores it.
_FORMULA_NEXT = r"""(?=[\s"']*[-=+@\uff0d\uff1d\uff0b\uff20])"""


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Text that could be a formula gains an apostrophe. None and NaN are empty cells."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def guarded(text: str) -> str:
    return re.sub(_CELL_START + _FORMULA_NEXT, r"\1'", text)


def unguarded(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA_NEXT}", r"\1", text) if "'" in text else text


def _written(cell: Cell) -> str:
    if isinstance(cell, str):
        return guarded(cell)
    return "" if cell is None or math.isnan(cell) else f"{cell:.15g}"
