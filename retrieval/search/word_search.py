"""A search that has words and no photo."""

import numpy as np

from cbir.lib.errors import UserError
from cbir.lib.geometry import Size
from cbir.library.models import Collection
from cbir.regions.coverage import coverage_of
from cbir.regions.text_model import encode_words
from retrieval.ranking.weighted_query import WeightedQuery
from retrieval.search.answers import Answer
from retrieval.search.attention import Attention
from retrieval.search.filters import passing
from retrieval.search.keyword_search import keyword_results
from retrieval.search.methods import BY_WORDS, KEYWORDS, WHOLE_SIGLIP2, why_no_words
from retrieval.search.query import Query
from retrieval.search.ranker import Candidates, rank
from retrieval.search.results import best_results

OF_WORDS_ALONE = {
    *("text", "method", "top", "fold"),
    *("keyword", "category", "folder", "taken_from", "taken_to", "has_gaze"),
}


def search_by_words(collection: Collection, text: str, query: Query) -> Answer:
    if others := query.model_dump(exclude_defaults=True).keys() - OF_WORDS_ALONE:
        raise UserError(f"Words alone do not go with {min(others)}. Give a photo too.")
    if query.method not in BY_WORDS:
        raise UserError(f"{query.method} takes no words. Choose from {', '.join(BY_WORDS)}.")
    method, coverage = BY_WORDS[query.method], coverage_of(collection)
    among, notices = passing(collection, query)
    if cause := why_no_words(coverage):
        if query.method == method.name:
            raise UserError(f"{method.name} cannot answer. {cause}.")
        method, results = KEYWORDS, keyword_results(collection, text, among, query.top)
        notices.insert(0, f"{cause}, so the words were looked for in keywords and file names.")
    else:
        vector = encode_words(text)
        if method is WHOLE_SIGLIP2:
            weighted = WeightedQuery.of_whole(vector)
        else:
            weighted = WeightedQuery.of_words(vector)
        candidates = Candidates(among, [])
        results, said = best_results(
            collection,
            query,
            candidates,
            lambda depth: rank(collection, method.space, weighted, candidates, depth),
        )
        notices = said + notices
    no_mask = np.empty((0, 0), np.uint8)
    return Answer(
        method, Attention(), Size(0, 0), no_mask, np.empty(0), results, notices, text=text
    )
