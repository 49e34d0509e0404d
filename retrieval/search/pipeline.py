"""The one search that the page, the API and the command call."""

import numpy as np

from cbir.lib.geometry import Floats
from cbir.library.models import Collection
from cbir.regions.coverage import coverage_of
from cbir.regions.models import Descriptor
from cbir.regions.text_model import encode_words
from gaze.viewings import require_task
from retrieval.ranking.weighted_query import WeightedQuery
from retrieval.search.answers import Answer
from retrieval.search.attention import Attention, Boxed
from retrieval.search.filters import passing
from retrieval.search.keyword_search import matching_ids
from retrieval.search.methods import METHODS, Formula, Method, choose_method, why_no_words
from retrieval.search.predicted_attention import predicted_attention
from retrieval.search.query import Query
from retrieval.search.query_image import QueryImage
from retrieval.search.ranker import Candidates, Ranking, rank, whole_snapshot
from retrieval.search.refinement import UNREFINED_NOTICE, Refinement
from retrieval.search.resolve_attention import attention_of
from retrieval.search.results import best_results
from retrieval.search.scorer import Scorer
from retrieval.search.word_search import search_by_words


def search(
    collection: Collection, query_image: QueryImage | None, query: Query, first: int | None = None
) -> Answer:
    """The image with the id `first` leads the results whatever its rank, to be explained."""
    if query_image is None:
        return search_by_words(collection, query.text or "", query)
    if query.task is not None:
        require_task(collection, query.task)
    attention = predicted_attention(collection, query_image, query) or attention_of(
        query_image, query
    )
    method, notices = _method(collection, query_image, query, attention)
    refinement = Refinement.of(collection, query_image, method.space, query)
    among, filter_notices = passing(collection, query)
    text, words = query.text, None
    if text and method.space.takes_words and method.formula is Formula.WEIGHTED:
        words = encode_words(text)
    elif text and query.method == "default":
        matching = matching_ids(collection, text)
        among = matching if among is None else list({*matching} & {*among})
        cause = why_no_words(coverage_of(collection)) or "The photos are being indexed"
        notices.append(
            f"{cause}, so results must have one of the words as a keyword or in their name."
        )
    elif text:
        text = None
        notices.append("This method takes no account of words.")
    own = [query_image.image.pk] if query_image.image else []
    candidates = Candidates(among, own + refinement.left_out, first)

    regions, basis = query_image.regions_in(method.space), None
    if method.formula in (Formula.WEIGHTED, Formula.WHOLE):
        importance: Floats = np.zeros(len(regions))
        weighted = WeightedQuery.of_whole(regions.whole)
        if method.formula is Formula.WEIGHTED:
            importance, weighted = refinement.weighted_query(attention)
        if words is not None:
            weighted = weighted.with_words(words)

        def ranked(depth: int) -> Ranking:
            return rank(collection, method.space, weighted, candidates, depth)
    else:
        scorer = Scorer(collection, query_image, method, whole_snapshot(collection, method.space))
        importance, scores = scorer.score(attention, query.task, query.source)
        basis = scorer.object_basis()

        def ranked(depth: int) -> Ranking:
            return Ranking(scorer.snapshot, scores, len(scorer.snapshot.entries))

    results, said = best_results(collection, query, candidates, ranked)
    notices += said
    if refinement and method.formula is not Formula.WEIGHTED:
        notices.append(UNREFINED_NOTICE)
    notices += filter_notices + ([basis.notice] if basis else [])
    return Answer(
        method,
        attention,
        query_image.size,
        regions.mask,
        importance,
        results,
        notices,
        basis,
        refinement.picked,
        text,
    )


def _method(
    collection: Collection, query_image: QueryImage, query: Query, attention: Attention
) -> tuple[Method, list[str]]:
    """The one that can answer, and what the user should be told."""
    encodes_box = isinstance(attention, Boxed) and METHODS[query.method].formula is Formula.WEIGHTED
    coverage, has_words = coverage_of(collection), query.text is not None
    needed = {Descriptor.LEARNED, *[Descriptor.TEXT] * coverage.text_is_on}
    must_encode = encodes_box or not needed <= query_image.descriptions.keys()
    method, notices = choose_method(query.method, coverage, must_encode, has_words=has_words)

    is_unasked = query.source is None and query.fixations is None and query.points is None
    lacks_gaze = is_unasked and attention.kind in ("none", "predicted")
    if lacks_gaze and query_image.image and query_image.image.viewings.exists():
        notices.append("The stored gaze is all off this photo, or excluded, so none is used.")
    return method, notices
