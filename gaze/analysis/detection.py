"""Fixations from raw samples, by the method that suits the measured sampling rate."""

from dataclasses import dataclass, fields
from math import isfinite
from numbers import Real
from typing import Literal, get_args

import numpy as np

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from gaze.analysis.dispersion import compact_spans
from gaze.analysis.samples import Spans, Track, clean, has_position
from gaze.analysis.velocity import slow_spans

Method = Literal["auto", "velocity", "dispersion"]
METHODS: tuple[Method, ...] = get_args(Method)

USUAL_PIXELS_PER_DEGREE = 35
"""Where neither the user nor the file gives the scale."""

_ABOVE_ZERO = ("pixels_per_degree", "velocity_threshold_deg_per_s", "dispersion_radius_deg")


@dataclass(frozen=True)
class DetectionSettings:
    """docs/reference/gaze-models.md explains each field."""

    method: Method = "auto"
    pixels_per_degree: float | None = None
    velocity_from_hz: float = 80
    min_duration_ms: float = 60
    max_gap_ms: float = 75
    merge_gap_ms: float = 75
    velocity_threshold_deg_per_s: float = 30
    velocity_noise_multiple: float = 2.5
    smoothing_ms: float = 12
    blink_margin_ms: float = 20
    merge_distance_deg: float = 0.3
    dispersion_radius_deg: float = 0.6
    dispersion_noise_multiple: float = 2

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UserError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}.")
        for name in (field.name for field in fields(self) if field.name != "method"):
            value = getattr(self, name)
            if value is None and name == "pixels_per_degree":
                continue
            if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
                raise UserError(f"{name} must be a number, not {value!r}.")
            if name in _ABOVE_ZERO and value <= 0:
                raise UserError(f"{name} must be above 0, not {value}.")
            if value < 0:
                raise UserError(f"{name} must be 0 or more, not {value}.")


@dataclass(frozen=True)
class Detection:
    fixations: Floats
    """(n, 4) x, y, duration_ms and onset_ms, on the samples' clock."""
    method: str
    """The one used: velocity or dispersion."""
    sampling_rate_hz: float
    """Measured; 0 if it cannot be."""
    data_loss: float
    """The share of samples with no position."""


def detect_fixations(samples: Floats, settings: DetectionSettings) -> Detection:
    """For (n, 3) milliseconds, x and y in pixels, in any order and NaN where lost."""
    samples = np.asarray(samples, np.float64).reshape(len(samples), 3)
    data_loss = float(np.mean(~has_position(samples))) if len(samples) else 0.0
    track = clean(samples, settings.max_gap_ms)
    rate = 1000 / track.interval_ms if track.interval_ms else 0.0
    method = settings.method
    if method == "auto":
        method = "velocity" if rate >= settings.velocity_from_hz else "dispersion"
    if len(track.times) < 2 or not rate:
        return Detection(np.empty((0, 4)), method, rate, data_loss)

    spans = _spans(track, method, settings)
    durations = track.durations(spans)
    fixations = np.column_stack([track.centres(spans), durations, track.times[spans[:, 0]]])
    return Detection(fixations[durations >= settings.min_duration_ms], method, rate, data_loss)


def _spans(track: Track, method: Method, settings: DetectionSettings) -> Spans:
    degree = settings.pixels_per_degree or USUAL_PIXELS_PER_DEGREE
    if method == "velocity":
        return slow_spans(
            track,
            threshold_px_per_s=settings.velocity_threshold_deg_per_s * degree,
            noise_multiple=settings.velocity_noise_multiple,
            smoothing_ms=settings.smoothing_ms,
            blink_margin_ms=settings.blink_margin_ms,
            merge_gap_ms=settings.merge_gap_ms,
            merge_distance_px=settings.merge_distance_deg * degree,
        )
    return compact_spans(
        track,
        radius_px=settings.dispersion_radius_deg * degree,
        noise_multiple=settings.dispersion_noise_multiple,
        merge_gap_ms=settings.merge_gap_ms,
    )
