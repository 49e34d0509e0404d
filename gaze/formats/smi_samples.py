"""SMI's samples, from the IDF Converter or as BeGaze's raw data table."""

import math
from dataclasses import replace

import numpy as np

from gaze.formats.erasure import viewer_in
from gaze.formats.export_file import ExportFile
from gaze.formats.media import scene_camera_error, size_in, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.row_trials import RowTrials
from gaze.formats.sheet import ABSENT, Row, Sheet
from gaze.formats.smi_events import showing
from gaze.formats.timed_trials import choose_eye

_MAP_IT = "Map the gaze onto a reference view in BeGaze, and export that."


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if sheet := file.sheet("Time", "Type", "L POR X|R POR X|B POR X"):
        return _read_idf(file, sheet, options)
    regard = "|".join(f"Point of Regard {eye} X" for eye in ("Left", "Right", "Binocular"))
    if sheet := file.sheet("RecordingTime", regard):
        return _read_table(file, sheet, options)
    return None


def _read_idf(file: ExportFile, sheet: Sheet, options: ReadOptions) -> Recording:
    if sheet.find("B POR X") != ABSENT and sheet.find("L GVEC X", "R GVEC X") != ABSENT:
        raise scene_camera_error(file.name, _MAP_IT)
    preamble = {
        key.strip("# "): value.strip("\t\n,; ")
        for key, _, value in (line.partition(":") for line in file.head)
    }
    time, kind, trial = sheet.find("Time"), sheet.find("Type"), sheet.find("Trial")
    named = sheet.find_chosen(options.stimulus_column, "Stimulus")
    _, position, notes = _choose_columns(sheet, "{eye} POR {axis}", "L", "R", "B", options)
    heading = Heading(
        viewer=preamble.get("Subject") or viewer_from(file.name),
        screen=size_in(preamble.get("Calibration Area", "")),
    )
    trials, begun = RowTrials(sheet, options), None
    for row in sheet:
        if row[kind] == "MSG" and (shown := showing(row[time], " ".join(row[kind + 1 :]))):
            heading = replace(heading, stimuli=shown.stimuli)
        elif row[kind] == "MSG":
            message = " ".join(row[kind + 1 :]).partition("Message:")[2]
            heading = replace(heading, task=options.task_in(message) or heading.task)
        elif row[kind] == "SMP":
            now = sheet.number(row, time) / 1000
            if begun != (begun := (row[trial], row[named], heading)):
                stimuli = (Stimulus(row[named]),) if row[named] else heading.stimuli
                trials.begin(row[trial], replace(heading, stimuli=stimuli), now)
            trials.add_sample(now, *_point(sheet, row, position))
    return trials.finish("smi-samples", Frame.SCREEN, *notes)


def _read_table(file: ExportFile, sheet: Sheet, options: ReadOptions) -> Recording:
    pattern = "Point of Regard {eye} {axis}"
    eye, position, notes = _choose_columns(sheet, pattern, "Left", "Right", "Binocular", options)
    category = sheet.find(f"Category {eye}", "Category Binocular", "Category")
    index = sheet.find(f"Index {eye}", "Index Binocular", "Index")
    time, group, trial = (
        sheet.find("RecordingTime"),
        sheet.find("Category Group"),
        sheet.find("Trial"),
    )
    viewer = sheet.find_chosen(options.viewer_column, "Participant")
    named = sheet.find_chosen(options.stimulus_column, "Stimulus")
    task = sheet.find_chosen(options.task_column)
    steps = np.diff([sheet.number(row, time) for row in sheet.first_rows])
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0

    trials, begun = RowTrials(sheet, options), None
    unnamed = viewer_from(file.name)
    for row in sheet:
        # Only the glasses call a fixation this, and their stimulus is the scene video.
        if row[category] == "Visual Intake" and row[named].lower().endswith(
            (".avi", ".mkv", ".mp4")
        ):
            raise scene_camera_error(file.name, _MAP_IT)
        if group != ABSENT and row[group] != "Eye":
            continue
        now = sheet.number(row, time)
        if begun != (begun := (row[viewer], row[trial], row[task], row[named])):
            stimuli = (Stimulus(row[named]),) if row[named] else ()
            heading = Heading(row[viewer].strip() or unnamed, row[trial], row[task], stimuli)
            trials.begin(row[trial], heading, now)
        x, y = (math.nan, math.nan) if row[category] == "Blink" else _point(sheet, row, position)
        if ABSENT in (category, index):
            trials.add_sample(now, x, y)
            continue
        trials.count_sample(now, math.isnan(x))
        if row[category] in ("Fixation", "Visual Intake"):
            trials.add_fixation_sample(row[index], now, now + step, x, y)
    viewer_of = viewer_in(viewer, unnamed)
    return trials.finish("smi-begaze-table", Frame.SCREEN, *notes, viewer_of=viewer_of)


def _choose_columns(
    sheet: Sheet, pattern: str, left: str, right: str, both: str, options: ReadOptions
) -> tuple[str, tuple[int, int], list[str]]:
    """One eye's name in this file, its x and y columns, and a note if there was a choice."""
    columns = {
        eye: (
            sheet.find(pattern.format(eye=eye, axis="X")),
            sheet.find(pattern.format(eye=eye, axis="Y")),
        )
        for eye in (both, left, right)
    }
    present = [eye for eye, (x, _) in columns.items() if x != ABSENT]
    if len(present) == 1 or (both in present and not options.eye):
        return present[0], columns[present[0]], []
    tracked = {
        eye[0]: sum(not math.isnan(_point(sheet, row, columns[eye])[0]) for row in sheet.first_rows)
        for eye in (left, right)
    }
    eye = left if choose_eye(tracked, options) == "L" else right
    return eye, columns[eye], [f"Both eyes were recorded. The {eye} columns are used."]


def _point(sheet: Sheet, row: Row, position: tuple[int, int]) -> tuple[float, float]:
    if "Message:" in row[position[0]]:
        return math.nan, math.nan
    x, y = sheet.number(row, position[0]), sheet.number(row, position[1])
    return (math.nan, math.nan) if x == y == 0 else (x, y)
