"""The one search that the page and the command call. Evaluations share its `Scorer`."""

import numpy as np
from numpy.typing import NDArray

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
from retrieval.methods import METHODS, Formula, choose_method
from retrieval.prediction.attending import predicted_attention
from retrieval.query import Query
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
    scorer, notices = _scorer(collection, subject, query, attention)
    refinement, entries = Refinement.of(scorer, query), scorer.snapshot.entries
    if refinement.applies_to(scorer):
        importance, scores = refinement.score(scorer, attention)
    else:
        importance, scores = scorer.score(attention, query.task, query.source)
        notices += [UNREFINED_NOTICE] if refinement else []

    image_ids, filter_notices = passing(collection, query)
    order = scores.order()
    order = order[_eligible(scorer, refinement, image_ids)[order]]
    if first is not None:
        if first not in scorer.snapshot.rows:
            raise UserError("That photo is not indexed yet, or is no longer in the collection.")
        order = np.append(scorer.snapshot.rows[first], order[order != scorer.snapshot.rows[first]])
    if query.fold:
        ranked = scorer.snapshot.image_ids[order].tolist()
        groups = [
            order[places].tolist() for places in folded(index_of(collection), ranked, query.top)
        ]
    else:
        groups = order[: min(query.top, len(order)), None].tolist()
    results = [
        Result(
            entries[row],
            float(scores.distances[row]),
            scores.matches(row),
            [Result(entries[other], float(scores.distances[other]), []) for other in others],
        )
        for row, *others in groups
    ]
    mask, basis = scorer.regions.mask, scorer.object_basis()
    notices += filter_notices + ([basis.notice] if basis else [])
    return Answer(
        scorer.method,
        attention,
        subject.size,
        mask,
        importance,
        results,
        notices,
        basis,
        refinement.picked,
    )


def _scorer(
    collection: Collection, subject: Subject, query: Query, attention: Attention
) -> tuple[Scorer, list[str]]:
    """With the method that can answer, and what the user should be told."""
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
    return Scorer(collection, subject, method, snapshot), notices


def _eligible(
    scorer: Scorer, refinement: Refinement, passing_ids: list[int] | None
) -> NDArray[np.bool_]:
    """By row. A photo is never its own result."""
    image_ids, image = scorer.snapshot.image_ids, scorer.subject.image
    eligible = image_ids != (image.pk if image else -1)
    eligible[refinement.rows_left_out] = False
    return eligible if passing_ids is None else eligible & np.isin(image_ids, passing_ids)
