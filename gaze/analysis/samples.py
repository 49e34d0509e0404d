"""Puts raw samples in order and finds where tracking broke off, for both detectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Floats

Indices = NDArray[np.intp]
Spans = NDArray[np.intp]
"""(n, 2) the first and the last sample of each run, in order."""

# Beyond these a number is a tracker's code for "none", and would swamp the running sums.
LARGEST_TIME_MS = 1e16
LARGEST_POSITION_PX = 1e6
SAME_TIME_MS = 1e-6
UNEVEN_INTERVALS = 2.5
"""A wait of up to this many intervals is a slow frame, not a hole."""


@dataclass(frozen=True)
class Track:
    """The samples that have a position, at strictly rising times."""

    times: Floats
    points: Floats
    interval_ms: float
    """The usual time between samples, lost ones included; 0 if there is none."""
    longest_gap_ms: float
    """Samples further apart than this have a hole between them."""

    def stretches(self) -> Spans:
        """The runs with no hole in them."""
        return split(np.diff(self.times) > self.longest_gap_ms)

    def durations(self, spans: Spans) -> Floats:
        """The last sample lasts until the next one or, before a hole, for the usual interval."""
        first, last = spans.T
        wait = self.times[np.minimum(last + 1, len(self.times) - 1)] - self.times[last]
        followed = (wait > 0) & (wait <= UNEVEN_INTERVALS * self.interval_ms)
        return self.times[last] - self.times[first] + np.where(followed, wait, self.interval_ms)

    def centres(self, spans: Spans) -> Floats:
        return means(self.points, spans[:, 0], spans[:, 1])

    def merged(self, spans: Spans, gap_ms: float, distance_px: float) -> Spans:
        """Joins neighbours that are close in time and place, but never over a hole."""
        if len(spans) < 2:
            return spans
        ends, starts = spans[:-1, 1], spans[1:, 0]
        stretch = np.searchsorted(self.stretches()[:, 1], spans[:, 0])
        groups = split(
            (np.diff(stretch) > 0)
            | (self.times[starts] - self.times[ends + 1] > gap_ms)
            | (np.hypot(*np.diff(self.centres(spans), axis=0).T) > distance_px)
        )
        return np.column_stack([spans[groups[:, 0], 0], spans[groups[:, 1], 1]])


def has_position(samples: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(samples[:, 1:]) < LARGEST_POSITION_PX).all(axis=1))


def clean(samples: Floats, longest_gap_ms: float) -> Track:
    timed = samples[np.abs(samples[:, 0]) < LARGEST_TIME_MS]
    timed = timed[np.argsort(timed[:, 0], kind="stable")]
    interval = _usual_interval(timed[:, 0])
    seen = timed[has_position(timed)]
    # Rows that share a time are averaged: they are two eyes, or a clock coarser than the tracker.
    firsts = np.flatnonzero(np.diff(seen[:, 0], prepend=-np.inf) > SAME_TIME_MS)
    points = np.add.reduceat(seen[:, 1:], firsts) / np.diff(firsts, append=len(seen))[:, None]
    longest = max(longest_gap_ms + interval, UNEVEN_INTERVALS * interval)
    return Track(seen[firsts, 0], points, interval, longest)


def split(cut_after: NDArray[np.bool_]) -> Spans:
    """The runs of n + 1 items, given for the first n whether a run ends there."""
    cuts = np.flatnonzero(cut_after)
    return np.column_stack([np.append(0, cuts + 1), np.append(cuts, len(cut_after))])


def means(values: Floats, first: Indices, last: Indices) -> Floats:
    """The mean of rows `first` to `last`, both included, for each pair."""
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return (sums[last + 1] - sums[first]) / (last + 1 - first)[:, None]


def _usual_interval(times: Floats) -> float:
    intervals = np.diff(times)
    intervals = intervals[intervals > SAME_TIME_MS]
    if not len(intervals):
        return 0.0
    # A mean without the holes. The median would read 300 Hz on a millisecond clock as 333 Hz.
    longest = UNEVEN_INTERVALS * np.quantile(intervals, 0.75, method="lower")
    return float(intervals[intervals <= longest].mean())
