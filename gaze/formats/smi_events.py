"""SMI BeGaze's event export: a preamble, a header for each kind of event, then mixed rows."""

import re
from collections import defaultdict

import numpy as np

from cbir.errors import UserError
from gaze.formats.export_file import ExportFile
from gaze.formats.media import MEDIA_NAME, to_number, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus, Trial
from gaze.formats.sheet import column_key
from gaze.formats.timed_trials import Showing, choose_eye, cut_into_trials, eye_note

_NEEDED = "Trial", "Location X", "Location Y", "Duration", "Start"


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if not any(line.startswith("Table Header for Fixations") for line in file.head):
        return None
    sheet = file.sheet("Event Type", *_NEEDED)
    if sheet is None:
        raise UserError(f"The fixations in {file.name} need the columns {', '.join(_NEEDED)}.")
    trial, *measures = (sheet.find(name) for name in _NEEDED)
    preamble = {
        column_key(key): value.strip("\t\n,; ")
        for key, _, value in (line.partition(":") for line in file.head)
    }

    fixations: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    showings: dict[str, list[Showing]] = defaultdict(list)
    task, tasks = "", {}
    for line in file.lines():
        cells = [cell.strip() for cell in line.split(sheet.delimiter)]
        if re.fullmatch(r"Fixation [LRB]", cells[0]) and len(cells) > max(trial, *measures):
            fixations[cells[trial]][cells[0][-1]].append([to_number(cells[i]) for i in measures])
        elif cells[0] == "UserEvent" and len(cells) > 4:
            task = tasks[cells[1]] = options.task_in(cells[4].partition("Message:")[2]) or task
            if shown := showing(cells[3], cells[4]):
                showings[cells[1]].append(shown)

    counts = {e: sum(len(by_eye.get(e, [])) for by_eye in fixations.values()) for e in "LR"}
    eye = choose_eye(counts, options)
    viewer = preamble.get("subject") or viewer_from(file.name)
    named = (Stimulus(preamble["stimulus"]),) if preamble.get("stimulus") else ()
    trials: list[Trial] = []
    without_position = 0
    for number, by_eye in fixations.items():
        rows = np.array(by_eye.get(eye) or next(iter(by_eye.values()))) / [1, 1, 1000, 1000]
        # SMI writes a lost position as 0, 0.
        usable = ~np.isnan(rows.sum(axis=1)) & rows[:, :2].any(axis=1) & (rows[:, 2] >= 0)
        without_position += int((~usable).sum())
        if usable.any():
            start = min([rows[usable, 3].min(), *(shown.time for shown in showings[number])])
            heading = Heading(
                viewer, number, tasks.get(number, ""), () if showings[number] else named
            )
            trials += cut_into_trials(heading, rows[usable], start, showings[number])
    notes = [eye_note(eye)] * all(counts.values())
    return Recording("smi-events", Frame.SCREEN, trials, without_position, notes)


def showing(microseconds: str, message: str) -> Showing | None:
    """Of the messages that SMI logs, only a media file's name changes the stimulus."""
    name = message.partition("Message:")[2].strip()
    time = to_number(microseconds) / 1000
    if time >= 0 and MEDIA_NAME.fullmatch(name) and not name.startswith("UE-"):
        return Showing(time, (Stimulus(name),))
    return None
