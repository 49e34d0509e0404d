"""The one search that the page and the command call. Evaluations share its `Scorer`."""

from itertools import islice

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.models import Descriptor
from gaze.stored import require_task
from retrieval.answers import Answer, Result
from retrieval.attending import attention_of
from retrieval.attention import Boxed
from retrieval.local_index import index_of
from retrieval.methods import METHODS, Formula, choose_method
from retrieval.prediction.attending import predicted_attention
from retrieval.query import Query
from retrieval.scorer import Scorer
from retrieval.subjects import Subject


def search(collection: Collection, subject: Subject, query: Query) -> Answer:
    if query.task is not None:
        require_task(collection, query.task)
    attention = predicted_attention(collection, subject, query) or attention_of(subject, query)
    index = index_of(collection)
    coverage = index.coverage()
    encodes_box = isinstance(attention, Boxed) and METHODS[query.method].formula is Formula.WEIGHTED
    must_encode = encodes_box or Descriptor.LEARNED not in subject.descriptions
    method, notices = choose_method(query.method, coverage, must_encode)

    is_unasked = query.source is None and query.fixations is None and query.points is None
    lacks_gaze = is_unasked and attention.kind in ("none", "predicted")
    if lacks_gaze and subject.image and subject.image.viewings.exists():
        notices.append("The stored gaze is all off this photo, or excluded, so none is used.")

    snapshot = index.snapshot(method.space)
    if snapshot is None:
        raise UserError(f"{collection} has no indexed photos yet.")
    if len(snapshot.entries) < coverage.images:
        notices.append(
            f"Only {len(snapshot.entries):,} of {coverage.images:,} photos are indexed so far."
        )

    scorer = Scorer(collection, subject, method, snapshot)
    importance, scores = scorer.score(attention, query.task, query.source)

    own_id = subject.image and subject.image.pk
    order = map(int, scores.order())
    others = (row for row in order if snapshot.entries[row].image_id != own_id)
    results = [
        Result(snapshot.entries[row], float(scores.distances[row]), scores.matches(row))
        for row in islice(others, min(query.top, len(snapshot.entries)))
    ]
    mask, basis = scorer.regions.mask, scorer.object_basis()
    notices += [basis.notice] if basis else []
    return Answer(method, attention, subject.size, mask, importance, results, notices, basis)
