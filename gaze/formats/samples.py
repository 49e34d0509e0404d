"""What readers do with samples: measure their quality, and find fixations where none are given."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from cbir.regions.features.regions import Floats
from gaze.analysis.detection import DetectionSettings, detect_fixations
from gaze.formats.recording import Quality

STEPS_MEASURED = 20_000


@dataclass(slots=True)
class _Tally:
    samples: int = 0
    lost: int = 0
    last_time: float = math.nan
    steps: list[float] = field(default_factory=list)


class Tracking:
    """Each viewer's sampling rate and data loss."""

    def __init__(self) -> None:
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)

    def add(self, viewer: str, time: float, lost: bool) -> None:
        tally = self._tallies[viewer]
        tally.samples += 1
        tally.lost += lost
        if len(tally.steps) < STEPS_MEASURED and time > tally.last_time:
            tally.steps.append(time - tally.last_time)
        tally.last_time = time

    def add_all(self, viewer: str, samples: Sequence[float] | Floats) -> None:
        for time, x, y in np.reshape(samples, (-1, 3)):
            self.add(viewer, time, math.isnan(x + y))

    def quality(self, least_rate_hz: float = 0) -> dict[str, Quality]:
        """Rows that come more slowly than `least_rate_hz` are events, and say nothing of it."""
        found = {}
        for viewer, tally in self._tallies.items():
            if tally.steps:
                # A mean, since whole milliseconds would make 300 Hz a median of 333; less pauses.
                steps = np.array(tally.steps)
                rate = 1000 / float(steps[steps <= 2 * np.median(steps)].mean())
                if rate >= least_rate_hz:
                    found[viewer] = Quality(rate, tally.lost / tally.samples)
        return found


class Detector:
    def __init__(self, settings: DetectionSettings) -> None:
        self.settings = settings
        self._rates_by_method: dict[str, list[float]] = {}

    def detect(self, samples: Sequence[float] | Floats) -> Floats:
        """(n, 4) fixations from time, x and y, sample after sample."""
        found = detect_fixations(np.reshape(samples, (-1, 3)), self.settings)
        if found.sampling_rate_hz:
            self._rates_by_method.setdefault(found.method, []).append(found.sampling_rate_hz)
        return found.fixations

    def notes(self) -> list[str]:
        return [
            f"Fixations were detected by {method}, from samples at {median(rates):.0f} Hz and "
            f"{self.settings.pixels_per_degree:.3g} pixels a degree."
            for method, rates in self._rates_by_method.items()
        ]
