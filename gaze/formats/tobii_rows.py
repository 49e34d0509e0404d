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
MOST_EVENTS_IN_A_ROW = 3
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
    fixation_frame: Frame
    gaze: Pair
    gaze_frame: Frame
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
    time_unit_ms: float = 1,
    viewer: str = "",
    screen: Size | None = None,
) -> Recording:
    """`viewer` and `screen` serve where no column gives them."""
    trials = RowTrials(sheet, options)
    c, number = columns, sheet.number
    shown_cells = itemgetter(c.viewer, c.recording, c.task, c.media, *c.media_corner, *c.media_size)
    event_cells = itemgetter(ABSENT, *c.events)
    duration_unit_ms = sheet.milliseconds_per_unit(c.duration, 1)
    has_points = ABSENT not in c.fixation
    has_fixations = c.duration != ABSENT and (has_points or (c.kind, c.index) != NO_PAIR)
    frame = c.fixation_frame if has_fixations and has_points else c.gaze_frame
    keys = _FixationKeys(sheet, c)
    tasks: dict[str, str] = {}
    shown, restarts, last_time, blank_rows = None, 0, -math.inf, 0

    for row in sheet:
        event = " ".join(filter(None, event_cells(row)))
        if event and (
            task := next(filter(None, map(options.task_in, (event, *event_cells(row)))), "")
        ):
            tasks[row[c.viewer]] = task
        time = number(row, c.time) * time_unit_ms
        if time < last_time - 1000:  # Recordings that were joined, with nothing else to show it.
            shown, restarts = None, restarts + 1
        last_time = time
        key, is_new_fixation = keys.of(row, time) if has_fixations else (None, False)
        # Without the event columns, an event shows only as a row or two with no media or gaze.
        is_blank = c.media != ABSENT and not (row[c.media] or row[c.gaze[0]] or is_new_fixation)
        blank_rows = blank_rows + 1 if is_blank else 0
        is_event = bool(event) or 0 < blank_rows <= MOST_EVENTS_IN_A_ROW

        cells = shown_cells(row), tasks.get(row[c.viewer], "")
        is_new_recording = shown is None or cells[0][:2] != shown[0][:2]
        if cells != shown and (is_new_recording or row[c.media] or not is_event):
            shown = cells
            heading = _heading(sheet, row, c, frame, viewer, screen)
            heading = replace(heading, task=heading.task or cells[1])
            trials.begin((row[c.recording], restarts), heading, time)
        if not is_event and row[c.sensor] in ("", "Eye Tracker") and c.gaze[0] != ABSENT:
            if has_fixations:
                trials.count_sample(time, not row[c.gaze[0]] or _has_lost_both_eyes(row, c))
            else:
                trials.add_sample(time, *_gaze_point(sheet, row, c))
        if key is None:
            continue
        duration = number(row, c.duration) * duration_unit_ms
        if has_points:
            x, y = number(row, c.fixation[0]), number(row, c.fixation[1])
            trials.add_fixation(key, time, duration, x, y)
        else:
            time = 0 if math.isnan(time) else time
            until = trials.onset_of(key, time) + duration
            trials.add_fixation_sample(key, time, until, *_gaze_point(sheet, row, c))
    return trials.finish(format_name, frame, viewer_of=viewer_in(c.viewer, viewer))


class _FixationKeys:
    """Tells which fixation a row is part of, from whichever columns were exported."""

    def __init__(self, sheet: Sheet, columns: TobiiColumns) -> None:
        self._sheet = sheet
        self._columns = columns
        self._last_key: object = None
        self._last_row: Row | None = None
        self._unnumbered = 0
        self._ends = -math.inf

    def of(self, row: Row, time: float) -> tuple[object, bool]:
        """Its key, or None if it is no fixation, and whether it is a new one."""
        c, last = self._columns, self._last_row
        if c.kind != ABSENT:
            is_fixation = row[c.kind].lower() == "fixation"
        else:
            is_fixation = bool(row[c.index] or row[c.fixation[0]])
        if not is_fixation or (c.kind == ABSENT and not row[c.duration]):
            return None, False
        if not row[c.index]:
            # A point on the media moves when the media does, though the eye has not.
            moved = (
                last
                and row[c.media] == last[c.media]
                and any(row[i] != last[i] for i in c.fixation)
            )
            is_over = not last or row[c.duration] != last[c.duration] or time > self._ends + 1
            if moved or is_over:
                self._unnumbered += 1
                unit = self._sheet.milliseconds_per_unit(c.duration, 1)
                self._ends = time + self._sheet.number(row, c.duration) * unit
        key = row[c.index] or self._unnumbered
        is_new = key != self._last_key
        self._last_key, self._last_row = key, row
        return key, is_new


def _has_lost_both_eyes(row: Row, c: TobiiColumns) -> bool:
    """Old Studio writes a gaze point even then."""
    return row[c.validity[0]] == row[c.validity[1]] == "4"


def _gaze_point(sheet: Sheet, row: Row, c: TobiiColumns) -> tuple[float, float]:
    if _has_lost_both_eyes(row, c):
        return math.nan, math.nan
    return sheet.number(row, c.gaze[0]), sheet.number(row, c.gaze[1])


def _heading(
    sheet: Sheet, row: Row, c: TobiiColumns, frame: Frame, viewer: str, screen: Size | None
) -> Heading:
    def numbers(pair: Pair) -> tuple[float, float]:
        return sheet.number(row, pair[0]), sheet.number(row, pair[1])

    name = row[c.media].strip()
    x, y = (0, 0) if frame is Frame.MEDIA else numbers(c.media_corner)
    place = None if frame is Frame.MEDIA_FRACTION else rectangle(x, y, *numbers(c.media_size))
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
