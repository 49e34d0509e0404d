"""CSV files as downloads."""

import re
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from cbir.lib.csv_text import Cell, csv_text


def csv_response(name: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> HttpResponse:
    """A download, with the byte-order mark that Excel needs to read UTF-8."""
    file_name = re.sub(r"[^\w.-]+", "_", name)[-150:].lstrip(".")
    return HttpResponse(
        csv_text(header, rows).encode("utf-8-sig"),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, file_name)},
    )
