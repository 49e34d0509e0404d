"""The row loop of Tobii's exports, whose generations differ only in their column names."""

import math
from dataclasses import dataclass, replace
from operator import itemgetter

from cbir.regions.features.regions import Size
from gaze.formats.erasure import viewer_in
from gaze.formats.media import rectangle, screen_size, size_in
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.row_trials import RowTrials
from gaze.formats.sheet import ABSENT, Row, Sheet

Pair = tuple[int, int]
NO_PAIR = ABSENT, ABSENT
NO_MEDIA = {"", "no media"}


@dataclass(frozen=True)
class TobiiColumns:
    """Positions in the sheet, each of which may be ABSENT."""

    viewer: int
    recording: int
    task: int
    time: int
    media: int
    media_corner: Pair
    media_size: Pair
    screen: Pair
    kind: int
    index: int
    duration: int
    fixation: Pair
    gaze: Pair
    events: list[int]
    """A row with text in one of these logs an event, and may say nothing of the media."""
    sensor: int
    validity: Pair


def gather(
    sheet: Sheet,
    columns: TobiiColumns,
    options: ReadOptions,
    *,
    format_name: str,
    relative_to_media: bool,
    time_unit_ms: float = 1,
    viewer: str = "",
    screen: Size | None = None,
) -> Recording:
    """`viewer` and `screen` serve where no column gives them."""
    trials = RowTrials(sheet, options)
    c, number = columns, sheet.number
    shown_cells = itemgetter(c.viewer, c.recording, c.task, c.media, *c.media_corner, *c.media_size)
    event_cells = itemgetter(ABSENT, *c.events)
    tasks: dict[str, str] = {}
    duration_unit_ms = sheet.milliseconds_per_unit(c.duration, 1)
    has_fixations = c.duration != ABSENT and (c.index != ABSENT or c.kind != ABSENT)
    shown, restarts, last_time, runs, last_kind = None, 0, -math.inf, 0, ""

    for row in sheet:
        event = " ".join(filter(None, event_cells(row)))
        for text in (event, *event_cells(row)) if event else ():
            if named := options.task_in(text):
                tasks[row[c.viewer]] = named
                break
        time = number(row, c.time) * time_unit_ms
        if time < last_time - 1000:  # Recordings that were joined, with nothing else to show it.
            shown, restarts = None, restarts + 1
        last_time = time
        cells = shown_cells(row), tasks.get(row[c.viewer])
        is_new_recording = shown is None or cells[0][:2] != shown[0][:2]
        if cells != shown and (is_new_recording or row[c.media] or not event):
            shown = cells
            heading = _heading(sheet, row, c, relative_to_media, viewer, screen)
            heading = replace(heading, task=heading.task or cells[1] or "")
            trials.begin((row[c.recording], restarts), heading, time)
        if not event and row[c.sensor] in ("", "Eye Tracker") and c.gaze[0] != ABSENT:
            if has_fixations:
                trials.count_sample(time, not row[c.gaze[0]] or _has_lost_both_eyes(row, c))
            else:
                trials.add_sample(time, *_gaze_point(sheet, row, c))
        if not has_fixations:
            continue
        runs, last_kind = runs + (row[c.kind] != last_kind), row[c.kind]
        # Pro Lab numbers saccades too, so an index alone does not make a row a fixation.
        if row[c.kind].strip().lower() == "fixation" if c.kind != ABSENT else row[c.index].strip():
            key = row[c.index] or (runs, row[c.duration], row[c.fixation[0]])
            duration = number(row, c.duration) * duration_unit_ms
            if ABSENT in c.fixation:
                time = 0 if math.isnan(time) else time
                until = trials.onset_of(key, time) + duration
                trials.add_fixation_sample(key, time, until, *_gaze_point(sheet, row, c))
            else:
                x, y = number(row, c.fixation[0]), number(row, c.fixation[1])
                trials.add_fixation(key, time, duration, x, y)
    frame = Frame.MEDIA if relative_to_media else Frame.SCREEN
    return trials.finish(format_name, frame, viewer_of=viewer_in(c.viewer, viewer))


def _has_lost_both_eyes(row: Row, c: TobiiColumns) -> bool:
    """Old Studio writes a gaze point even then."""
    return row[c.validity[0]] == row[c.validity[1]] == "4"


def _gaze_point(sheet: Sheet, row: Row, c: TobiiColumns) -> tuple[float, float]:
    if _has_lost_both_eyes(row, c):
        return math.nan, math.nan
    return sheet.number(row, c.gaze[0]), sheet.number(row, c.gaze[1])


def _heading(
    sheet: Sheet, row: Row, c: TobiiColumns, relative: bool, viewer: str, screen: Size | None
) -> Heading:
    def numbers(pair: Pair) -> tuple[float, float]:
        return sheet.number(row, pair[0]), sheet.number(row, pair[1])

    name = row[c.media].strip()
    x, y = (0, 0) if relative else numbers(c.media_corner)
    place = rectangle(x, y, *numbers(c.media_size))
    in_one_cell = c.screen[1] == ABSENT
    screen = (
        size_in(row[c.screen[0]]) if in_one_cell else screen_size(*numbers(c.screen))
    ) or screen
    return Heading(
        viewer=row[c.viewer].strip() or viewer,
        task=row[c.task].strip(),
        stimuli=() if name.lower() in NO_MEDIA else (Stimulus(name, place),),
        screen=screen,
    )


def find_pair(sheet: Sheet, name: str, *units: str) -> Pair:
    """`name` has {} where its X and Y go."""
    return sheet.find(name.format("X"), units=units), sheet.find(name.format("Y"), units=units)
