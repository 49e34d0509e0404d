"""Fixations by velocity threshold (I-VT): the runs of samples in which the eye moves slowly."""

import numpy as np

from cbir.lib.geometry import Floats
from gaze.analysis.samples import Indices, Spans, Track, means, split

WIDEST_SMOOTHING_MS = 48
"""Noise widens the window up to this. A wider one would hide short saccades."""


def slow_spans(
    track: Track,
    *,
    threshold_px_per_s: float,
    noise_multiple: float,
    smoothing_ms: float,
    blink_margin_ms: float,
    merge_gap_ms: float,
    merge_distance_px: float,
) -> Spans:
    times = track.times
    stretches = track.stretches()
    first, last = np.repeat(stretches, stretches[:, 1] - stretches[:, 0] + 1, axis=0).T
    while True:
        speeds = _speeds(track, first, last, smoothing_ms)
        # The eye is still for most of the time, so the median speed measures the noise.
        noise_floor = noise_multiple * float(np.median(speeds))
        smoothing_ms = 2 * max(smoothing_ms, track.interval_ms)
        if noise_floor <= threshold_px_per_s or smoothing_ms > WIDEST_SMOOTHING_MS:
            break
    slow = speeds <= max(threshold_px_per_s, noise_floor)

    # The eyelid drags the measured position on each side of a blink.
    slow &= (first == 0) | (times - times[first] >= blink_margin_ms)
    slow &= (last == len(times) - 1) | (times[last] - times >= blink_margin_ms)

    runs = split((slow[1:] != slow[:-1]) | (first[1:] != first[:-1]))
    # The tip of a spike seems slow, since its two sides cancel, and would keep them from merging.
    runs = runs[slow[runs[:, 0]] & (runs[:, 1] > runs[:, 0])]
    return track.merged(runs, merge_gap_ms, merge_distance_px)


def _speeds(track: Track, first: Indices, last: Indices, smoothing_ms: float) -> Floats:
    """Pixels a second, from the mean just before each sample to the mean just after it.

    `first` and `last` bound each sample's stretch, so that no window reaches over a hole.
    """
    here = np.arange(len(track.times))
    reach = max(1, round(min(smoothing_ms / 2 / track.interval_ms, len(here))))
    rows = np.column_stack([np.cumsum(_steps(track)), track.points])
    before = means(rows, np.maximum(here - reach, first), np.maximum(here - 1, first))
    after = means(rows, np.minimum(here + 1, last), np.minimum(here + reach, last))
    elapsed, across, down = (after - before).T
    speeds: Floats = 1000 * np.hypot(across, down) / np.maximum(elapsed, track.interval_ms / 2)
    return speeds


def _steps(track: Track) -> Floats:
    """Time since the sample before, with holes cut short so that sums of times stay precise."""
    return np.minimum(np.diff(track.times, prepend=track.times[0]), track.longest_gap_ms)
