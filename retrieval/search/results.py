"""From a ranking to the results that were asked for."""

from collections.abc import Callable

from cbir.lib.errors import UserError
from cbir.library.models import Collection
from cbir.regions.coverage import coverage_of
from retrieval.search.answers import Result
from retrieval.search.near_duplicates import folded
from retrieval.search.query import Query
from retrieval.search.ranker import Candidates, Ranking


def best_results(
    collection: Collection, query: Query, candidates: Candidates, ranked: Callable[[int], Ranking]
) -> tuple[list[Result], list[str]]:
    """With a notice if some photos were not searched. `ranked` takes how deep it must go."""
    depth = query.top + (query.top // 2 + 8 if query.fold else 0)
    deepest = min(20 * query.top + 500, 2 * query.top + 20_000)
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
    images = coverage_of(collection).images
    how = (
        "indexed for words"
        if ranking.snapshot and ranking.snapshot.space.takes_words
        else "indexed"
    )
    notice = f"Only {ranking.indexed:,} of {images:,} photos are {how} so far."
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
