"""Predicted attention, as a kind that a search can weigh regions by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir.regions.features.regions import Floats, Mask, Size
from cbir.regions.models import Descriptor
from gaze.analysis.prediction import map_importance, predict
from gaze.formats.recording import Source
from retrieval.attention import Attention, Dwell
from retrieval.prediction.models import Predictor
from retrieval.subjects import Subject


@dataclass(frozen=True)
class Predicted(Attention):
    kind = "predicted"
    whole_share = Dwell.whole_share

    shares: Floats
    """(rows, columns), stretched over the whole photo."""
    learned_from: Source
    images: int

    @staticmethod
    def on(subject: Subject, predictor: Predictor) -> "Predicted":
        shares = predict(np.array(predictor.weights), subject.regions(Descriptor.LEARNED))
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
