"""Scores a collection for one query: all of a small one, and the nearest of a large one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.library.models import Collection
from cbir.regions.coverage import coverage_of
from retrieval.ranking.scores import Scores
from retrieval.ranking.weighted_query import WeightedQuery
from retrieval.vector_store.cache import index_of
from retrieval.vector_store.index_paths import is_large
from retrieval.vector_store.snapshot import Snapshot, snapshot_by_id
from retrieval.vector_store.spaces import Space

if TYPE_CHECKING:
    from retrieval.index.candidates import Index

SPARE = 4
"""Beyond those asked for, so that ties at the end can be settled by name."""


@dataclass(frozen=True)
class Candidates:
    """Which images may be results, by id."""

    among: list[int] | None
    but: list[int]
    first: int | None = None
    """It leads the results whatever its rank, to be explained."""

    def order(self, snapshot: Snapshot, scores: Scores) -> NDArray[np.intp]:
        """Rows, best first."""
        eligible = ~np.isin(snapshot.image_ids, self.but)
        if self.among is not None:
            eligible &= np.isin(snapshot.image_ids, self.among)
        order = scores.order()
        order = order[eligible[order]]
        if self.first is None:
            return order
        if self.first not in snapshot.rows:
            raise UserError("That photo is not indexed yet, or is no longer in the collection.")
        return np.append(snapshot.rows[self.first], order[order != snapshot.rows[self.first]])


@dataclass(frozen=True)
class Ranking:
    snapshot: Snapshot | None
    """None if no image can be a result."""
    scores: Scores
    indexed: int
    """Images that were searched."""
    is_whole: bool = True
    """Whether it holds every candidate."""


def rank(
    collection: Collection, space: Space, query: WeightedQuery, candidates: Candidates, depth: int
) -> Ranking:
    """It holds the best `depth` candidates at the least."""
    if not is_large(coverage_of(collection).images, space):
        snapshot = whole_snapshot(collection, space)
        return Ranking(snapshot, query.scores(snapshot.table), len(snapshot.entries))

    among = None if candidates.among is None else np.array(candidates.among, np.int64)
    but = np.array(candidates.but, np.int64)

    def nearest(index: "Index") -> Ranking:
        if not len(index):
            raise UserError(_none_indexed(collection))
        ids = index.nearest(query.wanted(index.typical_distances), depth + SPARE, among, but)
        wanted = {*ids.tolist(), *([candidates.first] if candidates.first is not None else [])}
        snapshot = snapshot_by_id(collection, wanted, space)
        nothing: Floats = np.empty(0)
        scores = (
            query.scores(snapshot.table, index.typical_distances)
            if snapshot
            else Scores(nothing, lambda _: [])
        )
        return Ranking(snapshot, scores, len(index), is_whole=len(ids) < depth + SPARE)

    return index_of(collection).mapped(space).ask(nearest)


def whole_snapshot(collection: Collection, space: Space) -> Snapshot:
    if snapshot := index_of(collection).snapshot(space):
        return snapshot
    raise UserError(_none_indexed(collection))


def _none_indexed(collection: Collection) -> str:
    return f"{collection} has no indexed photos yet."
