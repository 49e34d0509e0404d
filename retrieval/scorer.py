"""One photo's distance to every other under one method, for searches and evaluations alike."""

from dataclasses import dataclass

import numpy as np

# That of functools makes all threads wait for one another, before Python 3.12.
from django.utils.functional import cached_property

from cbir.library.models import Collection
from cbir.regions.features.regions import Floats, Regions
from cbir.regions.features.saliency import objects_of
from gaze.analysis.importance import PRINTED_THRESHOLD_MS
from gaze.formats.recording import Source
from retrieval.attention import Attention, Boxed, Dwell
from retrieval.methods import Formula, Method
from retrieval.ranking.refining import WeightedQuery
from retrieval.ranking.scores import Comparison, Scores, whole_distance
from retrieval.salient_objects import ObjectBasis
from retrieval.snapshot import Snapshot
from retrieval.subjects import Subject


@dataclass(frozen=True)
class Scorer:
    """Scoring again with other attention costs little."""

    collection: Collection
    subject: Subject
    method: Method
    snapshot: Snapshot

    @cached_property
    def regions(self) -> Regions:
        return self.subject.regions_in(self.method.space)

    def score(
        self,
        attention: Attention,
        task: str | None = None,
        source: Source | None = None,
        *,
        with_candidates_gaze: bool = True,
    ) -> tuple[Floats, Scores]:
        """The C_i of `regions`, and the scores. `task` and `source` choose candidates' gaze."""
        mask, size = self.regions.mask, self.subject.size
        match self.method.formula:
            case Formula.WEIGHTED:
                importance = attention.importance(mask, size)
                return importance, self._weighted(attention, importance)
            case Formula.PRINTED:
                importance = attention.importance(mask, size, PRINTED_THRESHOLD_MS)
                source = attention.source if isinstance(attention, Dwell) else source
                theirs = (
                    self.snapshot.printed_importance(self.collection, task, source or Source.GAZE)
                    if with_candidates_gaze
                    else np.zeros(self.snapshot.table.region_counts.sum())
                )
                return importance, self._comparison.printed_score(importance, theirs)
            case Formula.WHOLE:
                scores = whole_distance(self.regions.whole, self.snapshot.table)
                return np.zeros(len(self.regions)), scores
            case Formula.ALL_OBJECTS | Formula.FIRST_OBJECT:
                return np.zeros(len(self.regions)), self._between_objects()

    def object_basis(self) -> ObjectBasis | None:
        if not self.method.formula.uses_objects:
            return None
        return self.snapshot.salient_objects(self.collection).basis

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.regions.vectors, self.regions.whole, self.snapshot.table)

    def _weighted(self, attention: Attention, importance: Floats) -> Scores:
        if isinstance(attention, Boxed):
            box = self.subject.box_in(attention.box, self.method.space)
            query = WeightedQuery(box[None], np.ones(1), self.regions.whole, attention.whole_share)
            return query.scores(self.snapshot.table)
        if not importance.any():
            # Equal weights: by area, the background would decide.
            importance = np.full(len(importance), 1 / len(importance))
        return self._comparison.weighted_distance(importance, attention.whole_share)

    def _between_objects(self) -> Scores:
        table, image = self.snapshot.salient_objects(self.collection), self.subject.image
        row = self.snapshot.rows.get(image.pk) if image else None
        own = objects_of(self.regions, self.subject.size, []) if row is None else table.of_row(row)
        return table.score(own, first_only=self.method.formula is Formula.FIRST_OBJECT)
