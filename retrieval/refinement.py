"""A query's added regions, avoided regions and feedback, found in the collection and applied."""

from dataclasses import dataclass

import numpy as np

from cbir.errors import UserError
from cbir.library.names import find_image
from cbir.regions.features.regions import Floats
from gaze.analysis.importance import on_image, regions_under
from retrieval.answers import Picked
from retrieval.attention import Attention, Chosen
from retrieval.methods import Formula
from retrieval.query import Query, Spot
from retrieval.ranking.refining import avoiding
from retrieval.ranking.scores import Scores
from retrieval.scorer import Scorer

UNREFINED_NOTICE = "This method takes no account of added or avoided regions, or of feedback."


@dataclass(frozen=True)
class Refinement:
    picked: list[Picked]
    """The added regions, then the avoided."""
    judged: dict[int, float]
    """By row of the scorer's table."""

    @staticmethod
    def of(scorer: Scorer, query: Query) -> "Refinement":
        picked = [_picked(scorer, spot, is_avoided=False) for spot in query.also]
        picked += [_picked(scorer, spot, is_avoided=True) for spot in query.avoid]
        judged = {_row(scorer, name): vote for name, vote in query.feedback.items() if vote}
        return Refinement(picked, judged)

    def __bool__(self) -> bool:
        return bool(self.picked or self.judged)

    def applies_to(self, scorer: Scorer) -> bool:
        return bool(self) and scorer.method.formula is Formula.WEIGHTED

    @property
    def rows_left_out(self) -> list[int]:
        """Disliked photos, and those that are part of the query."""
        added = [each.row for each in self.picked if each.row is not None and not each.is_avoided]
        return added + [row for row, vote in self.judged.items() if vote <= -1]

    def score(self, scorer: Scorer, attention: Attention) -> tuple[Floats, Scores]:
        """As `Scorer.score`."""
        importance = attention.importance(scorer.regions.mask, scorer.subject.size)
        is_wanted = np.ones(len(importance))
        is_wanted[[p.region for p in self.picked if p.is_avoided and p.row is None]] = 0
        importance = importance * is_wanted / (importance @ is_wanted or 1)
        weights = importance if importance.any() else is_wanted / (is_wanted.sum() or 1)
        query, table = scorer.weighted_query(attention, weights), scorer.snapshot.table
        if added := [each.vector for each in self.picked if not each.is_avoided]:
            asked_for = np.count_nonzero(importance) if isinstance(attention, Chosen) else 1
            query = query.with_regions(np.array(added), max(1, int(asked_for)))
        if self.judged:
            query = query.with_feedback(table, self.judged)
        scores = query.scores(table)
        if avoided := [each.vector for each in self.picked if each.is_avoided]:
            scores = avoiding(scores, np.array(avoided), len(query.vectors), table)
        return importance, scores


def _row(scorer: Scorer, name: str) -> int:
    row = scorer.snapshot.rows_by_name.get(name)
    if row is None:
        row = scorer.snapshot.rows.get(find_image(scorer.collection, name).pk)
    if row is None:
        raise UserError(f"{name} is not indexed yet.")
    return row


def _picked(scorer: Scorer, spot: Spot, *, is_avoided: bool) -> Picked:
    subject, table = scorer.subject, scorer.snapshot.table
    row = None if spot.image is None else _row(scorer, spot.image)
    entry = None if row is None else scorer.snapshot.entries[row]
    if row is None or entry is None or (subject.image and subject.image.pk == entry.image_id):
        row, image_id, name, size = None, None, subject.name, subject.size
        mask, vectors = scorer.regions.mask, scorer.regions.vectors
    else:
        image_id, name, size, mask = entry.image_id, entry.name, entry.size, entry.mask
        vectors = table.regions.take(table.rows_of(row))
    point = np.array([spot.point])
    if not on_image(point, size).all():
        raise UserError(f"A point is outside {name}, which is {size.width} x {size.height} pixels.")
    region = int(regions_under(mask, size, point)[0])
    return Picked(name, image_id, row, size, mask, region, vectors[region], is_avoided)
