"""From a ranking to the results that were asked for."""

from collections.abc import Callable

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.coverage import coverage_of
from retrieval.answers import Result
from retrieval.folding import folded
from retrieval.query import Query
from retrieval.ranker import Candidates, Ranking

MOST_RESULTS = 10_000
"""Each result's vectors are read into memory, so all of a large collection would fill it."""


def best_results(
    collection: Collection, query: Query, candidates: Candidates, ranked: Callable[[int], Ranking]
) -> tuple[list[Result], list[str]]:
    """With notices of what was left out. `ranked` takes how deep it must go."""
    if is_cut := query.top > MOST_RESULTS:
        query = query.model_copy(update={"top": MOST_RESULTS})
    depth = query.top + (query.top // 2 + 8 if query.fold else 0)
    deepest = min(20 * query.top + 500, 2 * MOST_RESULTS)
    while True:
        ranking = ranked(depth)
        groups = _groups(collection, query, candidates, ranking)
        # The last group's near-duplicates may lie just beyond the depth.
        is_enough = len(groups) == query.top and sum(map(len, groups)) < depth
        if not query.fold or is_enough or ranking.is_whole or depth >= deepest:
            break
        depth = min(4 * depth, deepest)
    entries, scores = ranking.snapshot.entries if ranking.snapshot else [], ranking.scores
    results = [
        Result(
            entries[row],
            float(scores.distances[row]),
            scores.matches(row),
            [Result(entries[other], float(scores.distances[other]), []) for other in others],
        )
        for row, *others in groups
    ]
    images, notices = coverage_of(collection).images, []
    if ranking.indexed < images:
        notices.append(f"Only {ranking.indexed:,} of {images:,} photos are indexed so far.")
    if is_cut and len(results) == MOST_RESULTS:
        notices.append(f"A search gives at most {MOST_RESULTS:,} results.")
    return results, notices


def _groups(
    collection: Collection, query: Query, candidates: Candidates, ranking: Ranking
) -> list[list[int]]:
    """Each result's row, and those of its near-duplicates."""
    if ranking.snapshot is None:
        if candidates.first is not None:
            raise UserError("That photo is no longer in the collection.")
        return []
    order = candidates.order(ranking.snapshot, ranking.scores)
    if query.fold:
        return folded(collection, ranking.snapshot, order, query.top)
    return order[: min(query.top, len(order)), None].tolist()
