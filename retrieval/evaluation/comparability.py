"""Whether two runs were judged by the same right answers. If not, even `random` would change."""

from cbir.wording import count_of
from retrieval.evaluation.results import Results
from retrieval.evaluation.text import queries_in_words


def why_not_comparable(first: Results, second: Results) -> str:
    """Empty if a change on the queries that they share is down to the methods and attention."""
    before, after = first.run.record.data, second.run.record.data
    if before["photos"] != after["photos"]:
        return "they rank different photos"
    kind = first.section.labels
    labels = zip(first.run.labels.by_kind[kind], second.run.labels.by_kind[kind], strict=True)
    if relabelled := sum(one != other for one, other in labels):
        return f"the {kind} of {count_of(relabelled, 'photo')} differ"
    # A run keeps only the classes of the boxes, but their places decide answers too.
    if first.section.asks_for_objects and before[kind] != after[kind]:
        return f"the {kind} differ"
    wanted = {first.name_of(query): query.wanted for query in first.queries}
    if changed := sum(wanted.get(second.name_of(q), q.wanted) != q.wanted for q in second.queries):
        return f"the right answers to {queries_in_words(changed)} differ"
    return ""
