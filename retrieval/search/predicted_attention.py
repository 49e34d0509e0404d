"""Predicted attention, and when a search takes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats, Size
from cbir.library.models import Collection
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.features.regions import Mask
from cbir.regions.models import Descriptor
from gaze.analysis.prediction import map_importance, predict
from gaze.formats.recording import Source
from gaze.viewings import viewings_of
from retrieval.prediction.models import Predictor
from retrieval.prediction.training import predictor_of
from retrieval.prediction.wording import why_unavailable
from retrieval.search.attention import Attention, Dwell
from retrieval.search.methods import METHODS, Formula
from retrieval.search.query import Query, Weighting
from retrieval.search.query_image import QueryImage


@dataclass(frozen=True)
class Predicted(Attention):
    kind = "predicted"
    whole_share = Dwell.whole_share

    shares: Floats
    """(rows, columns), stretched over the whole photo."""
    learned_from: Source
    images: int

    @staticmethod
    def on(query_image: QueryImage, predictor: Predictor) -> "Predicted":
        shares = predict(np.array(predictor.weights), query_image.regions(Descriptor.LEARNED))
        return Predicted(shares, Source(predictor.source), predictor.images)

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return map_importance(mask, self.shares)

    def as_json(self) -> dict[str, Any]:
        origin = {"learned_from": self.learned_from, "images": self.images}
        return super().as_json() | {"source": Source.PREDICTED} | origin

    @property
    def caption(self) -> str:
        return (
            "Photos that match predicted attention, "
            f"learned from the {self.learned_from.label} on {self.images:,} photos."
        )


def wants_prediction(query_image: QueryImage, query: Query) -> bool:
    given = query.fixations, query.box, query.points, query.viewer, query.target
    if any(each is not None for each in given) or query.weighting is not Weighting.DWELL:
        return False
    if query.source is None:
        # The baselines stay as their papers have them, unless a prediction is asked for.
        if METHODS[query.method].formula is not Formula.WEIGHTED:
            return False
    elif query.source is not Source.PREDICTED:
        return False
    if query_image.image is None:
        return True
    stored = viewings_of(query_image.image)
    if query.source:
        stored = stored.filter(source=query.source.value)
    return query.task is None and not stored.exists()


def predicted_attention(
    collection: Collection, query_image: QueryImage, query: Query
) -> Predicted | None:
    """None leaves the query to the attention that it gives or names, or to equal weights."""
    if not wants_prediction(query_image, query):
        return None
    predictor = predictor_of(collection)
    has_regions = Descriptor.LEARNED in query_image.descriptions or IMAGE_MODEL.is_ready()
    if predictor and predictor.held_out.passed and has_regions:
        return Predicted.on(query_image, predictor)
    if query.source is Source.PREDICTED:
        raise UserError(why_unavailable(collection, predictor))
    return None
