"""Decides whether a search takes predicted attention."""

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.encoder_store import encoder_is_ready
from cbir.regions.models import Descriptor
from gaze.formats.recording import Source
from gaze.stored import viewings_of
from retrieval.methods import METHODS, Formula
from retrieval.prediction.attention import Predicted
from retrieval.prediction.learning import predictor_of
from retrieval.prediction.words import why_unavailable
from retrieval.query import Query, Weighting
from retrieval.subjects import Subject


def wants_prediction(subject: Subject, query: Query) -> bool:
    given = query.fixations, query.box, query.points, query.viewer, query.target
    if any(each is not None for each in given) or query.weighting is not Weighting.DWELL:
        return False
    if query.source is None:
        # The baselines stay as their papers have them, unless a prediction is asked for.
        if METHODS[query.method].formula is not Formula.WEIGHTED:
            return False
    elif query.source is not Source.PREDICTED:
        return False
    if subject.image is None:
        return True
    stored = viewings_of(subject.image)
    if query.source:
        stored = stored.filter(source=query.source.value)
    return query.task is None and not stored.exists()


def predicted_attention(collection: Collection, subject: Subject, query: Query) -> Predicted | None:
    """None leaves the query to the attention that it gives or names, or to equal weights."""
    if not wants_prediction(subject, query):
        return None
    predictor = predictor_of(collection)
    has_regions = Descriptor.LEARNED in subject.descriptions or encoder_is_ready()
    if predictor and predictor.held_out.passed and has_regions:
        return Predicted.on(subject, predictor)
    if query.source is Source.PREDICTED:
        raise UserError(why_unavailable(collection, predictor))
    return None
