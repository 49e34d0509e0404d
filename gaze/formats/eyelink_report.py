"""EyeLink Data Viewer's fixation report: a row a fixation, in screen pixels."""

import math
from collections import Counter

from gaze.formats.erasure import viewer_in
from gaze.formats.export_file import ExportFile
from gaze.formats.media import IMAGE_NAME, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.row_trials import RowTrials
from gaze.formats.sheet import ABSENT, Sheet


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    sheet = file.sheet("CURRENT_FIX_X")
    if sheet is None:
        return None
    x, y = sheet.find("CURRENT_FIX_X"), sheet.find_chosen("CURRENT_FIX_Y")
    start, end = sheet.find("CURRENT_FIX_START"), sheet.find("CURRENT_FIX_END")
    has_times = ABSENT not in (start, end)
    duration = sheet.find_chosen(
        None if has_times else "CURRENT_FIX_DURATION", "CURRENT_FIX_DURATION"
    )
    viewer = sheet.find_chosen(
        options.viewer_column, "RECORDING_SESSION_LABEL", "Subject", "Participant", "DATA_FILE"
    )
    trial = sheet.find("TRIAL_INDEX", "TRIAL_LABEL", "Trial")
    task = sheet.find_chosen(options.task_column)
    image, notes = sheet.find_chosen(options.stimulus_column), []
    if image == ABSENT and (image := _image_column(sheet)) != ABSENT:
        notes.append(f"The stimulus is taken from the column {sheet.header[image]}.")

    trials = RowTrials(sheet, options)
    unnamed = viewer_from(file.name)
    restarts, last_onset = 0, -math.inf
    for key, row in enumerate(sheet):
        onset, lasts = sheet.number(row, start), sheet.number(row, duration)
        # With no trial column, only the clock going back shows that another trial has begun.
        restarts += trial == ABSENT and onset < last_onset
        last_onset = onset
        name = row[image].strip()
        heading = Heading(
            viewer=row[viewer].strip() or unnamed,
            trial=row[trial].strip(),
            task=row[task].strip(),
            stimuli=() if name in ("", ".") else (Stimulus(name),),
        )
        trials.begin(restarts, heading, 0)
        lasts = sheet.number(row, end) - onset if duration == ABSENT else lasts
        trials.add_fixation(key, onset, lasts, sheet.number(row, x), sheet.number(row, y))
    return trials.finish(
        "eyelink-fixation-report", Frame.SCREEN, *notes, viewer_of=viewer_in(viewer, unnamed)
    )


def _image_column(sheet: Sheet) -> int:
    """The researcher names it, so it is the one with the most different image names."""
    names = {
        (position, cell)
        for row in sheet.first_rows
        for position, cell in enumerate(row)
        if IMAGE_NAME.fullmatch(cell.strip())
    }
    counts = Counter(sorted(position for position, _ in names))
    return max(counts, key=lambda position: counts[position], default=ABSENT)
