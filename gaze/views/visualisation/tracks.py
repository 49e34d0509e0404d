"""Stored viewings with their fixations, and those that one figure shows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir.lib.geometry import Floats
from gaze.analysis.onsets import Timing, onsets_of
from gaze.models import Fixation, Viewing
from gaze.views.visualisation.params import PageParams


@dataclass(frozen=True)
class Track:
    viewing: Viewing
    fixations: Floats
    """(n, 4) as stored: x, y, duration and onset. An unknown onset is NaN."""
    onsets: Floats
    timing: Timing

    @property
    def durations(self) -> Floats:
        return self.fixations[:, 2]


@dataclass(frozen=True)
class Group:
    """The chosen viewings of one task, or of all. They share a source."""

    task: str
    tracks: list[Track]

    @cached_property
    def fixations(self) -> Floats:
        return np.vstack([np.empty((0, 4)), *(track.fixations for track in self.tracks)])


def tracks_of(viewings: list[Viewing]) -> list[Track]:
    rows = defaultdict(list)
    stored = Fixation.objects.filter(viewing__in=viewings).order_by("viewing", "position")
    for viewing_id, *row in stored.values_list("viewing", "x", "y", "duration_ms", "onset_ms"):
        rows[viewing_id].append(row)
    arrays = [(each, np.array(rows[each.pk], float)) for each in viewings if each.pk in rows]
    return [
        Track(each, array, *onsets_of(array[:, 2], array[:, 3], each.is_shifted))
        for each, array in arrays
    ]


def groups_of(viewings: list[Viewing], asked: PageParams) -> list[Group]:
    chosen = [v for v in viewings if v.source == asked.source and asked.viewer in ("", v.viewer)]
    return [
        Group(task, tracks_of([viewing for viewing in chosen if task in ("", viewing.task)]))
        for task in asked.tasks
    ]
