"""The logistic regression, as plain numbers that any collection can use."""

import hashlib
import json
from enum import StrEnum
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, field_validator
from scipy.special import expit

from cbir.lib.geometry import Floats
from gaze.analysis.relevance.features import DWELL, INPUTS, inputs_of

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]


class Unit(StrEnum):
    TARGETS = "targets"
    IMAGES = "images"


class RelevanceModel(BaseModel, frozen=True, allow_inf_nan=False):
    version: Literal[1] = 1
    unit: Unit
    """What its regions were."""
    trained_on: str = Field(max_length=300)
    examples: int = Field(ge=1)
    bias: Weight
    weights: dict[str, Weight]

    @field_validator("weights")
    @classmethod
    def _has_every_input(cls, weights: dict[str, float]) -> dict[str, float]:
        if weights.keys() != set(INPUTS):
            raise ValueError(f"there must be one for each of the {len(INPUTS)} inputs")
        return weights

    @property
    def digest(self) -> str:
        """The same for every copy, whatever it is called."""
        numbers = [self.unit, self.bias, sorted(self.weights.items())]
        return hashlib.sha256(json.dumps(numbers).encode()).hexdigest()

    def probabilities(self, features: Floats) -> Floats:
        """(regions,) from one scan's (regions, 10) features."""
        return expit(inputs_of(features) @ [self.weights[name] for name in INPUTS] + self.bias)


def relevance_of(features: Floats, model: RelevanceModel | None) -> Floats:
    """(regions,) Without a model, it is each one's share of the dwell."""
    if model:
        return model.probabilities(features)
    return features[:, DWELL] / (features[:, DWELL].sum() or 1)


def regression(inputs: Floats, relevant: NDArray[np.bool_]) -> tuple[Floats, float]:
    """Weights and a bias. From labels of one kind, there is nothing to learn."""
    from sklearn.linear_model import LogisticRegression

    if relevant.all() or not relevant.any():
        return np.zeros(len(INPUTS)), 0.0
    fitted = LogisticRegression(solver="newton-cholesky").fit(inputs, relevant)
    return fitted.coef_[0], float(fitted.intercept_[0])
