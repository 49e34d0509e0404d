"""Means with percentile intervals, from resampling whole photos with all their queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from cbir.regions.features.regions import Floats

RESAMPLES = 1000
LEAST_PHOTOS = 10
"""With fewer, a percentile interval is far too narrow, so none is given."""


@dataclass(frozen=True)
class Estimate:
    """None stands for what the queries cannot tell."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @property
    def beyond_noise(self) -> bool:
        """For a difference: whether its 95% interval leaves out 0."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    def is_ahead_as_best_of(self, tried: int) -> bool:
        """For the largest of `tried` differences: whether it is above 0 by Bonferroni's rule.

        The resamples are too few for so far a tail, so the interval is widened as a normal one.
        """
        if self.value is None or self.low is None:
            return False
        widening = NormalDist().inv_cdf(0.025 / tried) / NormalDist().inv_cdf(0.025)
        return self.value > (self.value - self.low) * widening


def estimates(
    values: Floats, photos: Sequence[int] | NDArray[np.intp], seed: int
) -> list[Estimate]:
    """The mean of each column of (queries, columns), with its 95% interval. NaN is left out.

    `photos` has each query's photo. For a paired difference, pass the differences.
    """
    _, cluster = np.unique(photos, return_inverse=True)
    clusters = int(cluster.max(initial=-1)) + 1
    sums, counts = np.zeros((2, clusters, values.shape[1]))
    np.add.at(sums, cluster, np.nan_to_num(values))
    np.add.at(counts, cluster, ~np.isnan(values))
    seen_in = np.count_nonzero(counts, axis=0)
    means = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    bounds = np.zeros((2, values.shape[1]))
    if (enough := seen_in >= LEAST_PHOTOS).any():
        draws = _resampled_means(sums[:, enough], counts[:, enough], seed)
        bounds[:, enough] = np.nanpercentile(draws, [2.5, 97.5], axis=0)
    rows = (np.vstack([means, bounds]).T.round(6) + 0.0).tolist()
    return [
        Estimate(*row) if count >= LEAST_PHOTOS else Estimate(row[0] if count else None)
        for row, count in zip(rows, seen_in, strict=True)
    ]


def _resampled_means(sums: Floats, counts: Floats, seed: int) -> Floats:
    """(RESAMPLES, columns), made in parts to bound the memory."""
    random, clusters, parts = np.random.default_rng(seed), len(sums), []
    for _ in range(RESAMPLES // 100):
        drawn = random.integers(clusters, size=(100, clusters))
        weights = np.array([np.bincount(row, minlength=clusters) for row in drawn], float)
        with np.errstate(invalid="ignore"):
            parts.append((weights @ sums) / (weights @ counts))
    return np.vstack(parts)
