"""Gathers trials from a table that says, row by row, what was shown. Many rows make a fixation."""

import math
from array import array
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gaze.formats.erasure import ViewerOf, copy_without_viewer
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Trial
from gaze.formats.samples import Detector, Tracking
from gaze.formats.sheet import Sheet


@dataclass(slots=True)
class _Look:
    onset: float
    duration: float
    borrowed: bool = False
    x: float = 0
    y: float = 0
    points: int = 0
    """How many positions are summed in x and y."""


class RowTrials:
    """Call `begin` for each row's heading, and then one of the `add` methods."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet = sheet
        self._tracking = Tracking()
        self._detector = Detector(options.detection)
        self._trials: list[Trial] = []
        self._trial_numbers: Counter[str] = Counter()
        self._without_position = 0
        self._recording: Hashable = None
        self._heading: Heading | None = None
        self._start = 0.0
        self._in_recording: dict[Hashable, _Look] = {}
        self._in_trial: dict[Hashable, _Look] = {}
        self._samples = array("d")

    def begin(self, recording: Hashable, heading: Heading, time: float) -> None:
        """Start a trial at `time` unless it is under way. Fixation keys are per recording."""
        recording = heading.viewer, recording
        if recording != self._recording:
            self._end_recording()
        elif heading != self._heading:
            self._end_trial(time)
        else:
            return
        self._recording, self._heading, self._start = recording, heading, time

    def add_fixation(
        self, key: Hashable, onset: float, duration: float, x: float, y: float
    ) -> None:
        """A row of one of the tracker's own fixations. Its first position counts."""
        look = self._look(key, onset, duration)
        if not look.points and not math.isnan(x + y):
            look.x, look.y, look.points = x, y, 1

    def update_fixation(
        self, key: Hashable, onset: float, duration: float, x: float, y: float
    ) -> None:
        """The same, where the rows hold running values and the last one counts."""
        look = self._look(key, onset, duration)
        if not math.isnan(x + y):
            look.x, look.y, look.points, look.duration = x, y, 1, duration

    def add_fixation_sample(
        self, key: Hashable, time: float, until: float, x: float, y: float
    ) -> None:
        """A sample of a fixation that has no position of its own, and lasts at least `until`."""
        look = self._look(key, time, 0)
        look.duration = self._in_recording[key].duration = max(look.duration, until - look.onset)
        if not math.isnan(x + y):
            look.x, look.y, look.points = look.x + x, look.y + y, look.points + 1

    def onset_of(self, key: Hashable, time: float) -> float:
        """When the fixation began, which is `time` if it is new."""
        return self._in_recording[key].onset if key in self._in_recording else time

    def add_sample(self, time: float, x: float, y: float) -> None:
        """For a file with no fixations, which are then detected."""
        self._samples.extend((time, x, y))
        self.count_sample(time, math.isnan(x + y))

    def count_sample(self, time: float, lost: bool) -> None:
        """For the recording's quality alone."""
        if self._heading:
            self._tracking.add(self._heading.viewer, time, lost)

    def finish(
        self, format_name: str, frame: Frame, *notes: str, viewer_of: ViewerOf | None = None
    ) -> Recording:
        self._end_recording()
        detected = self._detector.notes()
        return Recording(
            format_name,
            frame,
            self._trials,
            self._without_position,
            [*notes, *detected],
            self._tracking.quality(least_rate_hz=0 if detected else 20),
            self._sheet.header,
            copy_without=viewer_of and partial(copy_without_viewer, self._sheet, viewer_of),
        )

    def _look(self, key: Hashable, onset: float, duration: float) -> _Look:
        if key not in self._in_trial:
            first = self._in_recording.get(key)
            look = _Look(first.onset, first.duration) if first else _Look(onset, duration)
            if first and first.points:
                look.borrowed = True
            else:
                self._in_recording[key] = look
            self._in_trial[key] = look
        return self._in_trial[key]

    def _end_trial(self, time: float) -> None:
        if self._heading is None:
            return
        looks = [look for look in self._in_trial.values() if _is_usable(look)]
        rows = [(k.x / k.points, k.y / k.points, k.duration, k.onset) for k in looks]
        fixations = self._detector.detect(self._samples) if self._samples else np.array(rows)
        self._trial_numbers[self._heading.viewer] += 1
        number = str(self._trial_numbers[self._heading.viewer])
        self._trials.append(
            Trial(
                replace(self._heading, trial=self._heading.trial or number),
                fixations.reshape(-1, 4) - [0, 0, 0, self._start],
                time - self._start if time > self._start else None,
                tuple(row for row, look in enumerate(looks) if look.borrowed),
            )
        )
        self._in_trial, self._samples = {}, array("d")

    def _end_recording(self) -> None:
        self._end_trial(math.nan)
        self._without_position += sum(not _is_usable(look) for look in self._in_recording.values())
        self._in_recording = {}


def _is_usable(look: _Look) -> bool:
    return look.points > 0 and look.duration >= 0
