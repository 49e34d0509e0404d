"""The one search that the page, the API and the command call."""

from collections.abc import Callable

import numpy as np

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.models import Descriptor
from gaze.stored import require_task
from retrieval.answers import Answer, Result
from retrieval.attending import attention_of
from retrieval.attention import Attention, Boxed
from retrieval.filtering import passing
from retrieval.folding import folded
from retrieval.local_index import index_of
from retrieval.methods import METHODS, Formula, Method, choose_method
from retrieval.prediction.attending import predicted_attention
from retrieval.query import Query
from retrieval.ranker import Candidates, Ranking, rank, whole_snapshot
from retrieval.ranking.refining import WeightedQuery
from retrieval.refinement import UNREFINED_NOTICE, Refinement
from retrieval.scorer import Scorer
from retrieval.subjects import Subject


def search(
    collection: Collection, subject: Subject, query: Query, first: int | None = None
) -> Answer:
    """The image with the id `first` leads the results whatever its rank, to be explained."""
    if query.task is not None:
        require_task(collection, query.task)
    attention = predicted_attention(collection, subject, query) or attention_of(subject, query)
    method, notices = _method(collection, subject, query, attention)
    refinement = Refinement.of(collection, subject, method.space, query)
    among, filter_notices = passing(collection, query)
    own = [subject.image.pk] if subject.image else []
    candidates = Candidates(among, own + refinement.left_out, first)

    regions, basis = subject.regions_in(method.space), None
    if method.formula in (Formula.WEIGHTED, Formula.WHOLE):
        importance = np.zeros(len(regions))
        weighted = WeightedQuery(regions.vectors[:0], importance[:0], regions.whole, 1)
        if method.formula is Formula.WEIGHTED:
            importance, weighted = refinement.weighted_query(attention)

        def ranked(depth: int) -> Ranking:
            return rank(collection, method.space, weighted, candidates, depth)
    else:
        scorer = Scorer(collection, subject, method, whole_snapshot(collection, method.space))
        importance, scores = scorer.score(attention, query.task, query.source)
        basis = scorer.object_basis()

        def ranked(depth: int) -> Ranking:
            return Ranking(scorer.snapshot, scores, len(scorer.snapshot.entries))

    indexed, results = _results(collection, query, candidates, ranked)
    if indexed < (images := index_of(collection).coverage().images):
        notices.append(f"Only {indexed:,} of {images:,} photos are indexed so far.")
    if refinement and method.formula is not Formula.WEIGHTED:
        notices.append(UNREFINED_NOTICE)
    notices += filter_notices + ([basis.notice] if basis else [])
    return Answer(
        method,
        attention,
        subject.size,
        regions.mask,
        importance,
        results,
        notices,
        basis,
        refinement.picked,
    )


def _method(
    collection: Collection, subject: Subject, query: Query, attention: Attention
) -> tuple[Method, list[str]]:
    """The one that can answer, and what the user should be told."""
    encodes_box = isinstance(attention, Boxed) and METHODS[query.method].formula is Formula.WEIGHTED
    must_encode = encodes_box or Descriptor.LEARNED not in subject.descriptions
    method, notices = choose_method(query.method, index_of(collection).coverage(), must_encode)

    is_unasked = query.source is None and query.fixations is None and query.points is None
    lacks_gaze = is_unasked and attention.kind in ("none", "predicted")
    if lacks_gaze and subject.image and subject.image.viewings.exists():
        notices.append("The stored gaze is all off this photo, or excluded, so none is used.")
    return method, notices


def _results(
    collection: Collection, query: Query, candidates: Candidates, ranked: Callable[[int], Ranking]
) -> tuple[int, list[Result]]:
    """With the number of images that were searched. Folding goes deeper until it has enough."""
    depth = query.top + (query.top // 2 + 8 if query.fold else 0)
    while True:
        ranking = ranked(depth)
        if ranking.snapshot is None:
            if candidates.first is not None:
                raise UserError("That photo is no longer in the collection.")
            return ranking.indexed, []
        order = candidates.order(ranking.snapshot, ranking.scores)
        if not query.fold:
            groups = order[: min(query.top, len(order)), None].tolist()
            break
        groups = folded(collection, ranking.snapshot, order, query.top)
        # The last group's near-duplicates may lie just beyond the depth.
        is_enough = len(groups) == query.top and sum(map(len, groups)) + 4 < len(order)
        if is_enough or ranking.is_whole or depth > 20 * query.top + 500:
            break
        depth *= 4
    entries, scores = ranking.snapshot.entries, ranking.scores
    return ranking.indexed, [
        Result(
            entries[row],
            float(scores.distances[row]),
            scores.matches(row),
            [Result(entries[other], float(scores.distances[other]), []) for other in others],
        )
        for row, *others in groups
    ]
