"""Turns the sheets of an xlsx workbook into CSV, so that one parser reads every table."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from cbir.lib.errors import UserError
from cbir.lib.text_files import MAX_TEXT_BYTES
from cbir.lib.zip_guards import require_modest_workbook

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_COLUMNS = 256

# Its remarks are about styles and extensions, which do not change a cell.
warnings.filterwarnings("ignore", module="openpyxl")


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def sheets_as_csv(path: Path) -> Iterator[str]:
    import openpyxl

    try:
        require_modest_workbook(path, MAX_UNPACKED_BYTES)
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
                yield _as_csv(path, sheet.values)
    except UserError:
        raise
    except Exception as error:  # A damaged workbook raises many types.
        raise UserError(
            f"{path.name} is not a whole xlsx workbook. Save it as xlsx or CSV; unpack a ZIP first."
        ) from error


def _as_csv(path: Path, rows: Iterable[tuple[object, ...]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(row[:MAX_COLUMNS])
        if text.tell() > MAX_TEXT_BYTES:
            raise UserError(
                f"{path.name} is over the limit of {MAX_TEXT_BYTES >> 20} MB of text. "
                "Split it into several files."
            )
    return text.getvalue()
