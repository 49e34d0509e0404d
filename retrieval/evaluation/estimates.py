"""An evaluation's figures with their intervals. A photo is resampled with all its queries."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from cbir.lib.bootstrap import Groups, bootstrap_means
from cbir.lib.geometry import Floats

RESAMPLES = 1000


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


def estimates(values: Floats, photos: Groups, seed: int) -> list[Estimate]:
    """The mean of each column of (queries, columns), with its 95% interval. NaN is left out.

    `photos` has each query's photo. For a paired difference, pass the differences.
    """
    rows = (bootstrap_means(values, photos, seed, RESAMPLES).round(6) + 0.0).tolist()
    return [Estimate(*(None if math.isnan(part) else part for part in row)) for row in rows]
