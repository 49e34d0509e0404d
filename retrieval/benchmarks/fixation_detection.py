"""How well detected fixations agree with people who labelled every sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import radians, tan
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.lib.tables import read_table
from gaze.analysis.detection import DetectionSettings, Method, detect_fixations
from gaze.analysis.samples import split

Flags = NDArray[np.bool_]

CODERS = ("MN", "RA")
COMPARED: tuple[Method, ...] = ("velocity", "dispersion")
FIXATION_LABEL = 1
DOWNSAMPLED_HZ = (120, 90, 60, 30, 15, 6)
ADDED_NOISE_DEG = (0, 0.3, 1)
LUND_PIXELS_PER_DEGREE = 1024 / 38 * 67 * tan(radians(1))
"""1024 pixels across 38 cm, seen from 67 cm."""


@dataclass(frozen=True)
class Recording:
    samples: Floats
    fixating: dict[str, Flags]
    """By coder."""


def fixation_detection(folder: Path) -> list[dict[str, Any]]:
    """Cohen's kappa for fixation against the rest, over all the samples of each half."""
    rows = []
    for half, paths in halves(folder).items():
        recordings = [read_recording(path) for path in paths]
        for method in COMPARED:
            settings = DetectionSettings(method, LUND_PIXELS_PER_DEGREE)
            rows += [
                {
                    "half": half,
                    "coder": coder,
                    "method": method,
                    "recordings": len(recordings),
                    "kappa": kappa,
                }
                for coder, kappa in agreement(recordings, settings).items()
            ]
    return rows


def downsampled_detection(folder: Path) -> list[dict[str, Any]]:
    """The tuning half as slower, noisier trackers would see it, against the first coder."""
    recordings = [read_recording(path) for path in halves(folder)["tuning"]]
    rows = []
    for noise_deg, rate_hz in product(ADDED_NOISE_DEG, DOWNSAMPLED_HZ):
        random = np.random.default_rng(0)
        slower = [_degraded(each.samples, rate_hz, noise_deg, random) for each in recordings]
        row = {"rate_hz": rate_hz, "noise_deg": noise_deg}
        for method in COMPARED:
            settings = DetectionSettings(method, LUND_PIXELS_PER_DEGREE)
            found = [detect_fixations(samples, settings).fixations for samples in slower]
            row[f"{method}_f1"] = _fixation_f1(recordings, found)
        rows.append(row)
    return rows


def halves(folder: Path) -> dict[str, list[Path]]:
    """Alternate files in name order. The defaults were tuned on Lund's first, third and so on."""
    try:
        files = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise UserError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    paths = sorted(path for path in files if path.suffix.lower() == ".csv")
    if len(paths) < 2:
        raise UserError(f"{folder} needs at least two CSV recordings, one for each half.")
    return {"tuning": paths[::2], "held-out": paths[1::2]}


def read_recording(path: Path) -> Recording:
    label_columns = [f"label_{coder.lower()}" for coder in CODERS]
    table = read_table(path, ["time_ms", "x", "y", *label_columns])
    samples = table.numbers("time_ms", "x", "y")
    samples[(samples[:, 1:] == 0).all(axis=1), 1:] = np.nan
    for column in label_columns:
        table.texts(column, required=True)
    fixating = table.numbers(*label_columns).T == FIXATION_LABEL
    return Recording(samples, dict(zip(CODERS, fixating, strict=True)))


def agreement(recordings: Sequence[Recording], settings: DetectionSettings) -> dict[str, float]:
    detected = np.concatenate(
        [
            in_fixation(each.samples[:, 0], detect_fixations(each.samples, settings).fixations)
            for each in recordings
        ]
    )
    return {
        coder: cohens_kappa(detected, np.concatenate([each.fixating[coder] for each in recordings]))
        for coder in CODERS
    }


def in_fixation(times: Floats, fixations: Floats) -> Flags:
    durations, onsets = fixations[:, 2], fixations[:, 3]
    # A fixation ends on the next sample's time, which rounding must not bring inside it.
    ends = np.append(-np.inf, onsets + durations - 1e-3)
    return times < ends[np.searchsorted(onsets, times, side="right")]


def cohens_kappa(first: Flags, second: Flags) -> float:
    """0 if both give one answer throughout, since chance then explains all the agreement."""
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return float(((first == second).mean() - chance) / (1 - chance)) if chance < 1 else 0.0


def _degraded(
    samples: Floats, rate_hz: float, noise_deg: float, random: np.random.Generator
) -> Floats:
    frames = samples[:, 0] * rate_hz // 1000
    kept = samples[np.diff(frames, prepend=-np.inf) > 0]
    kept[:, 1:] += random.normal(0, noise_deg * LUND_PIXELS_PER_DEGREE, (len(kept), 2))
    return kept


def _fixation_f1(recordings: Sequence[Recording], found: Sequence[Floats]) -> float:
    """Two fixations match if they share over half of the time that they cover together."""
    matches = total = 0
    for recording, fixations in zip(recordings, found, strict=True):
        fixating = recording.fixating[CODERS[0]]
        runs = split(fixating[1:] != fixating[:-1])
        labelled = recording.samples[runs[fixating[runs[:, 0]]], 0]
        onsets, ends = fixations[:, 3], fixations[:, 3] + fixations[:, 2]
        for onset, end in labelled:
            shared = np.minimum(end, ends) - np.maximum(onset, onsets)
            matches += bool((2 * shared > np.maximum(end, ends) - np.minimum(onset, onsets)).any())
        total += len(labelled) + len(fixations)
    return 2 * matches / (total or 1)
