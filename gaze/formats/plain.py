"""Lookalike's own gaze CSV: a fixation a row, already in image pixels."""

from collections import defaultdict
from functools import partial

import numpy as np

from cbir.library.tables import Table, column_name, parse_table
from cbir.library.text_files import read_text
from cbir.wording import some_of
from gaze.formats.erasure import copy_without_viewer, viewer_in
from gaze.formats.export_file import ExportFile
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Source, Stimulus, Trial

REQUIRED = ("image", "viewer", "x", "y", "duration_ms")
OPTIONAL = ("task", "trial", "source", "onset_ms")
LONGEST_NAME = 200

_SOURCES = {source.value: source for source in Source} | {
    "": Source.GAZE,
    "tracker": Source.GAZE,
    "mouse": Source.POINTER,
}


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    sheet = file.sheet("image", "viewer", "x", "y")
    if sheet is None:
        return None
    text = file.workbook_as_csv() if file.is_workbook else read_text(file.path)
    task = column_name(options.task_column or "task")
    table = parse_table(file.name, text, REQUIRED, [*OPTIONAL, task])
    values = table.numbers("x", "y", "duration_ms", "onset_ms")
    placed = ~np.isnan(values[:, 0] + values[:, 1])
    for row in np.flatnonzero(placed & ~(values[:, 2] >= 0)):
        raise table.error(int(row), "duration_ms must be a number of milliseconds, 0 or more")

    keys = zip(
        table.texts("image", required=True),
        table.texts("viewer", required=True, longest=LONGEST_NAME),
        table.texts(task, longest=LONGEST_NAME),
        table.texts("trial", longest=LONGEST_NAME),
        _sources(table),
        strict=True,
    )
    rows_by_viewing: dict[tuple[str, str, str, str, Source], list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        rows_by_viewing[key] += [index] if placed[index] else []

    trials = []
    for (image, viewer, task, trial, source), rows in rows_by_viewing.items():
        fixations = values[rows]
        if not np.isnan(fixations[:, 3]).any():
            fixations = fixations[np.argsort(fixations[:, 3], kind="stable")]
        heading = Heading(viewer, trial, task, (Stimulus(image),), source=source)
        trials.append(Trial(heading, fixations))
    ignored = table.ignored_columns
    notes = [f"Ignored these columns: {some_of(ignored, 20)}."] if ignored else []
    erase = partial(copy_without_viewer, sheet, viewer_in(sheet.find("viewer"), ""))
    lost = int((~placed).sum())
    return Recording(
        "plain", Frame.IMAGE, trials, lost, notes, columns=sheet.header, copy_without=erase
    )


def _sources(table: Table) -> list[Source]:
    cells = table.texts("source")
    for row, cell in enumerate(cells):
        if cell.lower() not in _SOURCES:
            raise table.error(row, f"source is {cell!r}, but must be one of {', '.join(Source)}")
    return [_SOURCES[cell.lower()] for cell in cells]
