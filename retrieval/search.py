"""The one search that the page, the API and the command call."""

import numpy as np

from cbir.library.models import Collection
from cbir.regions.features.regions import Floats
from cbir.regions.models import Descriptor
from cbir.regions.text_model import encode_words
from gaze.stored import require_task
from retrieval.answers import Answer
from retrieval.attending import attention_of
from retrieval.attention import Attention, Boxed
from retrieval.filtering import passing
from retrieval.keyword_search import matching_ids
from retrieval.local_index import index_of
from retrieval.methods import METHODS, Formula, Method, choose_method, why_no_words
from retrieval.prediction.attending import predicted_attention
from retrieval.query import Query
from retrieval.ranker import Candidates, Ranking, rank, whole_snapshot
from retrieval.ranking.refining import WeightedQuery
from retrieval.refinement import UNREFINED_NOTICE, Refinement
from retrieval.results import best_results
from retrieval.scorer import Scorer
from retrieval.subjects import Subject
from retrieval.word_search import search_by_words


def search(
    collection: Collection, subject: Subject | None, query: Query, first: int | None = None
) -> Answer:
    """The image with the id `first` leads the results whatever its rank, to be explained."""
    if subject is None:
        return search_by_words(collection, query.text or "", query)
    if query.task is not None:
        require_task(collection, query.task)
    attention = predicted_attention(collection, subject, query) or attention_of(subject, query)
    method, notices = _method(collection, subject, query, attention)
    refinement = Refinement.of(collection, subject, method.space, query)
    among, filter_notices = passing(collection, query)
    text, words = query.text, None
    if text and method.space.takes_words and method.formula is Formula.WEIGHTED:
        words = encode_words(text)
    elif text and query.method == "default":
        matching = matching_ids(collection, text)
        among = matching if among is None else list({*matching} & {*among})
        cause = why_no_words(index_of(collection).coverage()) or "The photos are being indexed"
        notices.append(
            f"{cause}, so results must have one of the words as a keyword or in their name."
        )
    elif text:
        text = None
        notices.append("This method takes no account of words.")
    own = [subject.image.pk] if subject.image else []
    candidates = Candidates(among, own + refinement.left_out, first)

    regions, basis = subject.regions_in(method.space), None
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
        scorer = Scorer(collection, subject, method, whole_snapshot(collection, method.space))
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
        subject.size,
        regions.mask,
        importance,
        results,
        notices,
        basis,
        refinement.picked,
        text,
    )


def _method(
    collection: Collection, subject: Subject, query: Query, attention: Attention
) -> tuple[Method, list[str]]:
    """The one that can answer, and what the user should be told."""
    encodes_box = isinstance(attention, Boxed) and METHODS[query.method].formula is Formula.WEIGHTED
    coverage, has_words = index_of(collection).coverage(), query.text is not None
    needed = {Descriptor.LEARNED, *[Descriptor.TEXT] * coverage.text_is_on}
    must_encode = encodes_box or not needed <= subject.descriptions.keys()
    method, notices = choose_method(query.method, coverage, must_encode, has_words=has_words)

    is_unasked = query.source is None and query.fixations is None and query.points is None
    lacks_gaze = is_unasked and attention.kind in ("none", "predicted")
    if lacks_gaze and subject.image and subject.image.viewings.exists():
        notices.append("The stored gaze is all off this photo, or excluded, so none is used.")
    return method, notices
