"""Gazepoint Analysis: the all_gaze and the fixations file, which have the same columns."""

import re

import numpy as np

from gaze.formats.erasure import viewer_in
from gaze.formats.export_file import ExportFile
from gaze.formats.media import viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.row_trials import RowTrials
from gaze.formats.sheet import ABSENT


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    sheet = file.sheet("FPOGX", "FPOGY", "FPOGD")
    if sheet is None:
        return None
    x, y, start, duration = (sheet.find(f"FPOG{part}") for part in "XYSD")
    index, valid = sheet.find("FPOGID", "FPOGS"), sheet.find("FPOGV")
    time, tracked = sheet.find("TIME"), sheet.find("BPOGV")
    media = sheet.find_chosen(options.stimulus_column, "MEDIA_NAME")
    viewer, task = sheet.find_chosen(options.viewer_column), sheet.find_chosen(options.task_column)
    user = re.sub(r"_(all_gaze|fixations)$", "", viewer_from(file.name))

    trials, begun = RowTrials(sheet, options), None
    # With nothing to number them: do rows repeat a fixation as it grows, or is each one whole?
    growth = np.diff([sheet.number(row, duration) for row in sheet.first_rows])
    rows_repeat = len(growth) > 0 and np.median(np.abs(growth)) < 0.035
    unnumbered, last_duration = 0, 0.0
    for row in sheet:
        onset, lasts = sheet.number(row, start) * 1000, sheet.number(row, duration) * 1000
        if begun != (begun := (row[viewer], row[task], row[media])):
            stimuli = (Stimulus(row[media].strip()),) if row[media].strip() else ()
            heading = Heading(row[viewer].strip() or user, task=row[task].strip(), stimuli=stimuli)
            trials.begin(row[media], heading, onset)
        if tracked != ABSENT:
            trials.count_sample(sheet.number(row, time) * 1000, row[tracked] == "0")
        if sheet.number(row, valid) != 0:
            unnumbered, last_duration = (
                unnumbered + int(lasts < last_duration or not rows_repeat),
                lasts,
            )
            key = row[index] or unnumbered
            trials.update_fixation(key, onset, lasts, sheet.number(row, x), sheet.number(row, y))
    return trials.finish("gazepoint", Frame.SCREEN_FRACTION, viewer_of=viewer_in(viewer, user))
