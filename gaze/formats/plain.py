"""Lookalike's own gaze CSV: a fixation a row, already in image pixels."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from cbir.library.tables import Table, read_table
from gaze.formats.recording import RecordedViewing, Recording, Source

REQUIRED = ("image", "viewer", "x", "y", "duration_ms")
OPTIONAL = ("task", "trial", "source", "onset_ms")
LONGEST_NAME = 200

_SOURCES = {source.value: source for source in Source} | {
    "": Source.GAZE,
    "tracker": Source.GAZE,
    "mouse": Source.POINTER,
}


def read_plain(path: Path) -> Recording:
    table = read_table(path, REQUIRED, OPTIONAL)
    values = table.numbers("x", "y", "duration_ms", "onset_ms")
    placed = ~np.isnan(values[:, 0] + values[:, 1])
    for row in np.flatnonzero(placed & ~(values[:, 2] >= 0)):
        raise table.error(int(row), "duration_ms must be a number of milliseconds, 0 or more")

    keys = zip(
        table.texts("image", required=True),
        table.texts("viewer", required=True, longest=LONGEST_NAME),
        table.texts("task", longest=LONGEST_NAME),
        table.texts("trial", longest=LONGEST_NAME),
        _sources(table),
        strict=True,
    )
    rows_by_viewing = defaultdict(list)
    for index, key in enumerate(keys):
        if placed[index]:
            rows_by_viewing[key].append(index)

    viewings = []
    for key, rows in rows_by_viewing.items():
        fixations = values[rows]
        if not np.isnan(fixations[:, 3]).any():
            fixations = fixations[np.argsort(fixations[:, 3], kind="stable")]
        viewings.append(RecordedViewing(*key, fixations))
    return Recording("plain", viewings, int((~placed).sum()), table.ignored_columns)


def _sources(table: Table) -> list[Source]:
    cells = table.texts("source")
    for row, cell in enumerate(cells):
        if cell.lower() not in _SOURCES:
            raise table.error(row, f"source is {cell!r}, but must be one of {', '.join(Source)}")
    return [_SOURCES[cell.lower()] for cell in cells]
