"""How good a ranking is. The array forms take a ranking along the last axis, best first."""

from collections.abc import Iterable, Sequence, Set
from itertools import islice
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Floats

Hits = NDArray[np.bool_]
"""(..., candidates): whether each place of a whole ranking holds a relevant image."""


def semantic_similarity(first: Set[str], second: Set[str]) -> float:
    """Ren et al. 2015: S = 2P / (M + N), for P shared keywords out of M and N."""
    return 2 * len(first & second) / (len(first) + len(second))


def mean_similarity(own: Set[str], ranked: Iterable[Set[str]], depth: int) -> float:
    """S@depth, from the results' keywords in order. Those that have none are passed over."""
    return fmean(semantic_similarity(own, other) for other in islice(filter(None, ranked), depth))


def precision(ranked: Sequence[int], relevant: Set[int], depth: int) -> float:
    """The share of the first `depth` places that hold a relevant image."""
    return sum(image in relevant for image in ranked[:depth]) / depth


def mean_at(gains: Floats, depths: Sequence[int]) -> Floats:
    """(..., depths) the mean over the first results, or over all where there are fewer."""
    return _sums(gains, depths) / np.minimum(depths, gains.shape[-1])


def precision_at(hits: Hits, depths: Sequence[int]) -> Floats:
    """(..., depths). As in trec_eval, a place beyond the last result is a miss."""
    return _sums(hits, depths) / np.array(depths)


def recall_at(hits: Hits, depths: Sequence[int]) -> Floats:
    """(..., depths), for rankings with at least one hit."""
    return _sums(hits, depths) / hits.sum(axis=-1, keepdims=True)


def ndcg_at(hits: Hits, depths: Sequence[int]) -> Floats:
    """(..., depths) with binary gains, for rankings with at least one hit."""
    first = hits[..., : max(depths)]
    places = np.arange(first.shape[-1])
    discounts = 1 / np.log2(places + 2)
    ideal = places < hits.sum(axis=-1, keepdims=True)
    return _sums(first * discounts, depths) / _sums(ideal * discounts, depths)


def average_precision(hits: Hits) -> Floats:
    """(...) over the whole ranking, for rankings with at least one hit."""
    precisions = hits.cumsum(axis=-1) / np.arange(1, hits.shape[-1] + 1)
    return (precisions * hits).sum(axis=-1) / hits.sum(axis=-1)


def _sums(gains: Floats | Hits, depths: Sequence[int]) -> Floats:
    running = gains[..., : max(depths)].cumsum(axis=-1, dtype=float)
    return running[..., np.minimum(depths, running.shape[-1]) - 1]
