"""EyeLink Data Viewer's fixation report: a row a fixation, in screen pixels."""

from itertools import groupby
from operator import itemgetter

from gaze.formats.export_file import ExportFile
from gaze.formats.listed_trials import Group, ListedTrials
from gaze.formats.media import viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.sheet import ABSENT
from gaze.formats.stimulus_names import image_columns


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
    task, eye = sheet.find_chosen(options.task_column), sheet.find("EYE_USED")

    trials = ListedTrials(options, Frame.SCREEN, usual_clock="trial")
    images = [sheet.find_chosen(options.stimulus_column)]
    if images == [ABSENT]:
        images, trials.questions = image_columns(sheet)
        trials.notes += [
            f"The stimulus is taken from the column {sheet.header[n]}." for n in images
        ]
    unnamed = viewer_from(file.name)
    headings = groupby(sheet, itemgetter(viewer, trial, task, eye, *images))
    for run, ((who, label, goal, side, *names), rows) in enumerate(headings):
        stimuli = tuple(Stimulus(name) for name in names if name not in ("", ".", "UNDEFINED"))
        showing = run if start == trial == ABSENT and eye == ABSENT else None
        group = Group(Heading(who or unnamed, label, goal, stimuli[:1]), showing=showing, eye=side)
        for row in rows:
            onset, lasts = sheet.number(row, start), sheet.number(row, duration)
            lasts = sheet.number(row, end) - onset if duration == ABSENT else lasts
            trials.add(group, sheet.number(row, x), sheet.number(row, y), lasts, onset)
    return trials.finish_table("eyelink-fixation-report", sheet, viewer, unnamed)
