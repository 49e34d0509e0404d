"""The one search that the page, the command and the benchmarks all call."""

from itertools import islice

import numpy as np

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.features.regions import Floats, Regions
from cbir.regions.models import Descriptor
from gaze.analysis.importance import PRINTED_THRESHOLD_MS
from gaze.formats.recording import Source
from gaze.stored import require_task
from retrieval.answers import Answer, Result
from retrieval.attention import Attention, Boxed, Dwell, attention_of
from retrieval.index.table import RegionTable
from retrieval.local_index import index_of
from retrieval.methods import METHODS, Formula, Space, choose_method
from retrieval.query import Query
from retrieval.ranking.scores import Scores, printed_score, weighted_distance, whole_distance
from retrieval.subjects import Subject


def search(collection: Collection, subject: Subject, query: Query) -> Answer:
    if query.task is not None:
        require_task(collection, query.task)
    attention = attention_of(subject, query)
    index = index_of(collection)
    coverage = index.coverage()
    encodes_box = isinstance(attention, Boxed) and METHODS[query.method].formula is Formula.WEIGHTED
    must_encode = encodes_box or Descriptor.LEARNED not in subject.descriptions
    method, notices = choose_method(query.method, coverage, must_encode)

    is_unasked = attention.kind == "none" and query.fixations is None and query.points is None
    if is_unasked and subject.image and subject.image.viewings.exists():
        notices.append("The stored gaze is all off this photo, or excluded, so none is used.")

    snapshot = index.snapshot(method.space)
    if snapshot is None:
        raise UserError(f"{collection} has no indexed photos yet.")
    if len(snapshot.entries) < coverage.images:
        notices.append(
            f"Only {len(snapshot.entries):,} of {coverage.images:,} photos are indexed so far."
        )

    regions = method.space.regions(subject.regions(method.space.descriptor))
    match method.formula:
        case Formula.WEIGHTED:
            importance = attention.importance(regions.mask, subject.size)
            scores = _weighted(
                subject, attention, regions, importance, method.space, snapshot.table
            )
        case Formula.PRINTED:
            importance = attention.importance(regions.mask, subject.size, PRINTED_THRESHOLD_MS)
            source = attention.source if isinstance(attention, Dwell) else query.source
            theirs = snapshot.printed_importance(collection, query.task, source or Source.GAZE)
            scores = printed_score(regions.vectors, importance, snapshot.table, theirs)
        case Formula.WHOLE:
            importance = np.zeros(len(regions))
            scores = whole_distance(regions.whole, snapshot.table)

    own_id = subject.image and subject.image.pk
    order = map(int, np.argsort(scores.distances, kind="stable"))
    others = (row for row in order if snapshot.entries[row].image_id != own_id)
    results = [
        Result(snapshot.entries[row], float(scores.distances[row]), scores.matches(row))
        for row in islice(others, min(query.top, len(snapshot.entries)))
    ]
    return Answer(method, attention, subject.size, regions.mask, importance, results, notices)


def _weighted(
    subject: Subject,
    attention: Attention,
    regions: Regions,
    importance: Floats,
    space: Space,
    table: RegionTable,
) -> Scores:
    vectors = regions.vectors
    if isinstance(attention, Boxed):
        vectors = space.vectors(subject.box_vector(attention.box, space.descriptor))[None]
        importance = np.ones(1)
    elif not importance.any():
        # Equal weights: by area, the background would decide.
        importance = np.full(len(regions), 1 / len(regions))
    return weighted_distance(vectors, importance, regions.whole, attention.whole_share, table)
