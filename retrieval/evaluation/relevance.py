"""Which photos are right for a query, and every measure of a ranking by that."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Floats
from retrieval.evaluation import measures

Rows = NDArray[np.intp]
"""Photos, by their place in the run's list of them."""

DEPTHS = (1, 2, 3, 5, 10, 15, 20, 30, 40, 50, 75, 100)
CURVES = ("similarity", "precision", "recall", "ndcg")
COLUMNS = (*(f"{curve}_at_{depth}" for curve in CURVES for depth in DEPTHS), "map", "on_object")


@dataclass(frozen=True)
class Judgement:
    """Each array is (photos,)."""

    is_candidate: NDArray[np.bool_]
    similarity: Floats
    """S. A photo is relevant if it shares a label with the query, so if this is above 0."""

    @property
    def relevant(self) -> Rows:
        return np.flatnonzero(self.is_candidate & (self.similarity > 0))

    def ranking(self, order: Rows) -> Rows:
        return order[self.is_candidate[order]]

    def measure(self, rankings: Rows, on_object: Sequence[float]) -> Floats:
        """(rankings, COLUMNS). With nothing relevant to find, all but S are NaN."""
        gains = self.similarity[rankings]
        hits = gains > 0
        similarity = measures.mean_at(gains, DEPTHS)
        if not hits.any():
            missing = np.full((len(rankings), len(COLUMNS) - len(DEPTHS)), np.nan)
            return np.hstack([similarity, missing])
        curves = measures.precision_at, measures.recall_at, measures.ndcg_at
        standard = [curve(hits, DEPTHS) for curve in curves]
        return np.column_stack([similarity, *standard, measures.average_precision(hits), on_object])


class Judge:
    def __init__(self, labels: Sequence[Collection[str]], *, keeps_unlabelled: bool) -> None:
        """`labels` has each photo's. One with none is a wrong result if kept, else no result."""
        self._counts = np.array([len(own) for own in labels])
        self._is_candidate = (self._counts > 0) | keeps_unlabelled
        holders = defaultdict(list)
        for photo, own in enumerate(labels):
            for label in own:
                holders[label].append(photo)
        self._holders = {label: np.array(photos) for label, photos in holders.items()}

    def of(self, photo: int, wanted: Collection[str]) -> Judgement:
        """For a query from `photo`, which is never its own result."""
        shared = np.zeros(len(self._counts))
        for label in wanted:
            shared[self._holders[label]] += 1
        is_candidate = self._is_candidate.copy()
        is_candidate[photo] = False
        return Judgement(is_candidate, 2 * shared / (len(wanted) + self._counts))
