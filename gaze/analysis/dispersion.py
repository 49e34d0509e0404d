"""Fixations by dispersion: the runs of samples that stay near their own centre.

Distance from the centre is used, not I-DT's bounding box, which noise alone keeps widening.
"""

from math import hypot, log, sqrt

import numpy as np

from gaze.analysis.samples import Spans, Track

STRAY_SAMPLES = 2
"""A fixation survives this many samples in a row outside it. The bound keeps the scan linear."""
LONE_SAMPLE_FROM_MS = 100
"""With samples this far apart, one alone is more often a fixation than a saccade."""
NOISE_STEP_MS = 70
"""Webcam trackers smooth their output, so the very next sample understates the noise."""


def compact_spans(
    track: Track, *, radius_px: float, noise_multiple: float, merge_gap_ms: float
) -> Spans:
    radius = max(radius_px, noise_multiple * _noise_px(track))
    times = track.times.tolist()
    xs, ys = track.points.T.tolist()
    spans = []
    for start, stop in track.stretches().tolist():
        while start <= stop:
            x, y, count, last = xs[start], ys[start], 1, start
            for sample in range(start + 1, stop + 1):
                strays = sample - last - 1
                if strays > STRAY_SAMPLES or times[sample] - times[last + 1] > merge_gap_ms:
                    break
                if hypot(xs[sample] - x, ys[sample] - y) <= radius:
                    count += 1
                    x += (xs[sample] - x) / count
                    y += (ys[sample] - y) / count
                    last = sample
            spans.append((start, last))
            start = last + 1
    found = np.array(spans, np.intp)
    return found if track.interval_ms >= LONE_SAMPLE_FROM_MS else found[found[:, 1] > found[:, 0]]


def _noise_px(track: Track) -> float:
    """The noise's standard deviation on one axis, from the steps between samples.

    The lower quartile is used because at a few hertz over half of the steps span a saccade.
    """
    lag = min(max(1, round(NOISE_STEP_MS / track.interval_ms)), len(track.times) - 1)
    steps = np.hypot(*(track.points[lag:] - track.points[:-lag]).T)
    rayleigh_quartile = 2 * sqrt(-log(0.75))
    return float(np.quantile(steps, 0.25, method="lower")) / rayleigh_quartile
