"""From a ranking to the results that were asked for."""

from collections.abc import Callable

from cbir.errors import UserError
from cbir.library.models import Collection
from retrieval.answers import Result
from retrieval.folding import folded
from retrieval.local_index import index_of
from retrieval.query import Query
from retrieval.ranker import Candidates, Ranking


def best_results(
    collection: Collection, query: Query, candidates: Candidates, ranked: Callable[[int], Ranking]
) -> tuple[list[Result], list[str]]:
    """With a notice if some photos were not searched. `ranked` takes how deep it must go."""
    depth = query.top + (query.top // 2 + 8 if query.fold else 0)
    while True:
        ranking = ranked(depth)
        groups = _groups(collection, query, candidates, ranking)
        # The last group's near-duplicates may lie just beyond the depth.
        is_enough = len(groups) == query.top and sum(map(len, groups)) < depth
        if not query.fold or is_enough or ranking.is_whole or depth > 20 * query.top + 500:
            break
        depth *= 4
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
    images = index_of(collection).coverage().images
    notice = f"Only {ranking.indexed:,} of {images:,} photos are indexed so far."
    return results, [notice] if ranking.indexed < images else []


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
