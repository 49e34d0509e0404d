"""Any other table, by the user's own mapping of its columns."""

import math
from dataclasses import replace

from gaze.formats.erasure import viewer_in
from gaze.formats.export_file import ExportFile
from gaze.formats.recording import ColumnMapping, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.row_trials import RowTrials

ROLES = ("x", "y", "time", "duration", "fixation", "viewer", "stimulus", "trial")
_MILLISECONDS = {"ms": 1, "s": 1e3, "us": 1e-3}


def named_columns(mapping: ColumnMapping) -> list[str]:
    return [name for role in ROLES if (name := getattr(mapping, role))]


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    mapping = options.mapping
    sheet = file.sheet(*named_columns(mapping)) if mapping else None
    if mapping is None or sheet is None:
        return None
    x, y, time, duration, index, viewer, stimulus, trial = (
        sheet.find_chosen(getattr(mapping, role) or None) for role in ROLES
    )
    task, unit = sheet.find_chosen(options.task_column), _MILLISECONDS[mapping.time_unit]

    trials, begun = RowTrials(sheet, options), None
    for row in sheet:
        now = sheet.number(row, time) * unit
        if begun != (begun := [row[column].strip() for column in (viewer, trial, task, stimulus)]):
            stimuli = (Stimulus(begun[3]),) if begun[3] else ()
            trials.begin(begun[1], Heading(begun[0], begun[1], begun[2], stimuli), now)
        point = sheet.number(row, x), sheet.number(row, y)
        # Many trackers write a lost position as 0, 0.
        point = (math.nan, math.nan) if point == (0, 0) else point
        if not mapping.duration:
            trials.add_sample(now, *point)
        elif row[index] or not mapping.fixation:
            key = (row[index], row[duration]) if mapping.fixation else sheet.line
            trials.add_fixation(key, now, sheet.number(row, duration) * unit, *point)
    recording = trials.finish("mapped", mapping.frame, viewer_of=viewer_in(viewer, ""))
    return replace(recording, mapping=mapping)
