"""Writes CSV whose text no spreadsheet runs as a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from cbir.formula_guard import guarded

Cell = str | float | None


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Text that could be a formula gains an apostrophe. None and NaN are empty cells."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def csv_response(name: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> HttpResponse:
    """A download, with the byte-order mark that Excel needs to read UTF-8."""
    file_name = re.sub(r"[^\w.-]+", "_", name)[-150:].lstrip(".")
    return HttpResponse(
        csv_text(header, rows).encode("utf-8-sig"),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, file_name)},
    )


def _written(cell: Cell) -> str:
    if isinstance(cell, str):
        return guarded(cell)
    return "" if cell is None or math.isnan(cell) else f"{cell:.15g}"
