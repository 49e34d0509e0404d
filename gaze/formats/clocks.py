"""Finds the viewings among one viewer's rows, and the clock that their times run on.

A per-trial clock starts again with each image. A session's clock runs on, and so does not say
when an image appeared. The rows may have been sorted in any way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Floats
from gaze.formats.recording import Clock

Indices = NDArray[np.intp]

OVERLAP_MS = 40
"""One fixation may seem to outlast the next one's start by this: a slow tracker's sample."""
RESTART_MS = 100
"""Samples' times may go back by this without a clock having started again."""
LONGEST_WAIT_MS = 30_000
"""With no trial column, an image that goes without gaze for longer was shown again."""
LATEST_FIRST_FIXATION_MS = 2000
LATEST_FIRST_SAMPLE_MS = 500
"""On a per-trial clock."""


@dataclass(frozen=True)
class Rows:
    """In the file's order. All have a time."""

    starts: Floats
    ends: Floats
    """Early by what two neighbours may overlap."""
    groups: Indices
    """Rows with the same trial, task and stimulus share a number."""
    trials: Sequence[str]
    """Each group's. Empty where the file does not say."""
    restart_ms: float = 0

    def in_time(self, rows: Indices) -> Indices:
        return rows[np.argsort(self.starts[rows], kind="stable")]

    def collide(self, parts: Sequence[Indices]) -> bool:
        """Whether two rows from different parts claim the same moment."""
        rows = np.concatenate(parts)
        order = np.argsort(self.starts[rows], kind="stable")
        part, rows = np.repeat(np.arange(len(parts)), list(map(len, parts)))[order], rows[order]
        return bool(((self.starts[rows[1:]] < self.ends[rows[:-1]]) & (np.diff(part) != 0)).any())

    def by_group(self) -> list[Indices]:
        """In the order of their first rows."""
        order = np.argsort(self.groups, kind="stable")
        groups = _split(order, np.diff(self.groups[order]) != 0) if len(order) else []
        return sorted(groups, key=lambda rows: rows[0])

    def trial_of(self, viewing: Indices) -> str:
        return self.trials[self.groups[viewing[0]]]


def viewings_in(rows: Rows, clock: Clock | None) -> list[Indices]:
    """Each one's rows by time, in the order of showing where that is known."""
    found = [showing for group in rows.by_group() for showing in _showings(rows, group)]
    if clock != "trial" and not rows.collide(found):
        order = rows.in_time(np.arange(len(rows.starts)))
        is_wait = rows.starts[order[1:]] - rows.ends[order[:-1]] > LONGEST_WAIT_MS
        is_unnamed = np.array([not trial for trial in rows.trials])[rows.groups[order[1:]]]
        return _split(order, (np.diff(rows.groups[order]) != 0) | (is_wait & is_unnamed))
    return [rows.in_time(each) for each in sorted(found, key=lambda each: each[0])]


def _showings(rows: Rows, group: Indices) -> list[Indices]:
    """An image that was shown twice has rows that stand apart, or times that start again."""
    apart, back = np.diff(group) > 1, np.diff(rows.starts[group]) < -rows.restart_ms
    runs = _split(group, apart if rows.trial_of(group) else apart | back)
    if len(runs) == 1 or len(runs) > max(2, len(group) / 2):
        return [group]  # Rows so scattered were sorted by something else.
    if rows.collide(runs):
        return runs
    # Neither claims the other's time. Only a long wait between them shows two showings.
    waits = [rows.starts[later[0]] - rows.ends[run[-1]] for run, later in pairwise(runs)]
    is_again = not rows.trial_of(group) and not back.any() and min(waits) > LATEST_FIRST_FIXATION_MS
    return runs if is_again else [group]


def follows_on(rows: Rows, viewings: Sequence[Indices], has_samples: bool) -> list[bool]:
    """For each, whether it is a later stimulus of the trial before it, on the same clock."""
    return [False] + [
        (has_samples or rows.trial_of(later) == rows.trial_of(first) != "")
        and _is_after(rows, first, later)
        for first, later in pairwise(viewings)
    ]


def infer_clock(viewers: Sequence[tuple[Rows, Sequence[Indices]]]) -> Clock | None:
    """From each viewer's viewings. None if none has two trials."""
    runs_on = restarts = 0
    for rows, viewings in viewers:
        is_one_clock = not rows.collide(viewings)
        for first, later in pairwise(viewings):
            if not rows.trial_of(later) == rows.trial_of(first) != "":
                runs_on += (is_on := is_one_clock or _is_after(rows, first, later))
                restarts += not is_on
            elif not is_one_clock and not _is_after(rows, first, later):
                restarts += 1
    if not runs_on + restarts:
        return None
    # A short trial may end before the next one's first fixation, so a few prove nothing.
    return "session" if runs_on >= restarts else "trial"


def _is_after(rows: Rows, first: Indices, later: Indices) -> bool:
    return bool(rows.starts[later].min() >= rows.ends[first].max())


def _split(rows: Indices, is_cut_after: NDArray[np.bool_]) -> list[Indices]:
    return np.split(rows, np.flatnonzero(is_cut_after) + 1)
