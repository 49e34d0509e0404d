"""Which images a search may return, and those of them that were scored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbir.lib.errors import UserError
from retrieval.ranking.scores import Scores
from retrieval.vector_store.snapshot import Snapshot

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


class NoneIndexed(UserError):
    def __init__(self, collection: object) -> None:
        super().__init__(f"{collection} has no indexed photos yet.")
