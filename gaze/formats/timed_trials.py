"""Cuts a stretch of fixations into trials, by the times at which stimuli were shown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir.regions.features.regions import Floats
from gaze.formats.recording import Heading, ReadOptions, Stimulus, Trial


class Showing(NamedTuple):
    """It replaces what was shown before."""

    time: float
    stimuli: tuple[Stimulus, ...]
    task: str = ""


def cut_into_trials(
    heading: Heading, fixations: Floats, start: float, showings: Sequence[Showing]
) -> Iterator[Trial]:
    """From `start` until the first showing, the stimuli are those of `heading`.

    A fixation that spans a change is in both trials, and belongs to the one in which it ends.
    """
    changes = [Showing(-math.inf, heading.stimuli), *sorted(showings, key=lambda s: s.time)]
    at_start = [showing for showing in changes if not showing.time > start][-1]
    parts = [at_start._replace(time=start), *(s for s in changes if s.time > start)]
    onsets, ends = fixations[:, 3], fixations[:, 3] + fixations[:, 2]
    for index, (begins, stimuli, task) in enumerate(parts):
        until = parts[index + 1].time if index + 1 < len(parts) else math.inf
        overlaps = (onsets < until) & (ends >= (begins if index else -math.inf))
        name = f"{heading.trial}.{index + 1}" if len(parts) > 1 else heading.trial
        yield Trial(
            replace(heading, trial=name.lstrip("."), stimuli=stimuli, task=task or heading.task),
            fixations[overlaps] - [0, 0, 0, begins],
            until - begins if until < math.inf else None,
            tuple(np.flatnonzero(ends[overlaps] >= until).tolist()),
        )


def choose_eye(amount_by_eye: Mapping[str, float], options: ReadOptions) -> str:
    """ "L" or "R": the user's choice, or the left eye unless the right has clearly more data."""
    if options.eye:
        return options.eye[0].upper()
    return "R" if amount_by_eye.get("R", 0) > 1.1 * amount_by_eye.get("L", 0) else "L"


def eye_note(eye: str) -> str:
    side = "left" if eye == "L" else "right"
    return f"Both eyes were recorded. The {side} one is used where it was tracked."
