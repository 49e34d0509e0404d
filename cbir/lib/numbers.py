"""Numbers as spreadsheets in different countries write them."""

import math
import re
from collections.abc import Iterable

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-"}

_SPACING = str.maketrans("\N{MINUS SIGN}", "-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""1,234 is a thousand in one country and about one in the next."""
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_USUAL_MARK = {",": ".", " ": ".", ";": ",", "\t": None, "|": None}


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark that a file's numbers show, or None if they do not settle it."""
    shown: set[str] = set()
    doubtful: set[str] = set()
    for cell in cells:
        marks = _marks_that_fit(cell.translate(_SPACING))
        if len(marks) == 1 and cell != ".":
            shown.update(marks)
        elif _EITHER_WAY.fullmatch(cell):
            doubtful.add(cell[-4])
    if not shown:
        shown = doubtful if doubtful == {_USUAL_MARK[delimiter]} else set()
    return shown.pop() if len(shown) == 1 else None


def parse_number(cell: str, mark: str | None) -> float:
    """NaN for a missing value. A ValueError's message continues "the cell is X, ..."."""
    cell = cell.translate(_SPACING)
    if cell.lower() in MISSING:
        return math.nan
    marks = _marks_that_fit(cell)
    if mark is None and _EITHER_WAY.fullmatch(cell):
        raise ValueError(
            "which could be a decimal or thousands. Save numbers without thousands separators, "
            "and with one kind of decimal mark"
        )
    if marks and any(map(str.isdigit, cell.lower().partition("e")[0])):
        mark = mark if mark in marks else marks[0]
        value = float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
        if abs(value) < 1e20:
            return value
    raise ValueError("which is not a usable number")


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(cell)]
