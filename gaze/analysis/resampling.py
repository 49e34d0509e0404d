"""Means with bootstrap intervals."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from cbir.regions.features.regions import Floats

RESAMPLES = 2000


class Estimate(BaseModel, frozen=True):
    value: float
    interval: tuple[float, float] | None
    """95%. None where there is one group, and so nothing to resample."""


def mean_estimate(
    values: Sequence[float] | Floats, groups: Sequence[int] | None = None, seed: int = 0
) -> Estimate:
    """Values that share a group, such as the viewings of an image, are resampled together."""
    group_of = np.arange(len(values)) if groups is None else np.unique_inverse(groups)[1]
    sums, counts = np.bincount(group_of, values), np.bincount(group_of)
    mean = float(sums.sum() / counts.sum())
    if len(sums) < 2:
        return Estimate(value=mean, interval=None)
    picks = np.random.default_rng(seed).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.percentile(sums[picks].sum(axis=1) / counts[picks].sum(axis=1), [2.5, 97.5])
    return Estimate(value=mean, interval=(low, high))
