"""Learns where people look: a softmax over a photo's patches, from their vectors and places.

It is fitted to patch vectors and applied to region vectors, which are their normalised means, so
a prediction needs no pixels. docs/reference/gaze-models.md has the formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir.lib.geometry import Floats, Size
from cbir.regions.features.regions import Mask, Regions

PENALTY = 0.1
"""On the squared weights, against a loss that is summed over photos."""
FOLDS = 4
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Example:
    """One photo, with the attention that it had."""

    regions: Regions
    patches: Floats
    """(rows, columns, dimensions), on the grid of the regions' mask."""
    dwell: Floats
    """(rows, columns) shares that sum to 1."""


@dataclass(frozen=True)
class Check:
    """The mean overlap of three weightings with the attention on held-out photos, from 0 to 1."""

    predicted: float
    equal: float
    by_area: float
    passed: bool
    """Whether the prediction beat both, beyond noise."""


def dwell_map(fixations: Floats, size: Size, shape: tuple[int, ...]) -> Floats:
    """(rows, columns) shares, from (n, 3) x, y and milliseconds with some dwell on the photo."""
    x, y, milliseconds = fixations.T
    extent = (0, size.height), (0, size.width)
    dwell = np.histogram2d(y, x, shape, extent, weights=milliseconds)[0]
    return dwell / dwell.sum()


def fit(examples: Sequence[Example]) -> Floats:
    """(dimensions + 4,) weights with the least cross-entropy. Every photo counts the same."""
    from scipy.optimize import minimize

    features = np.vstack([_features(example.patches) for example in examples])
    dwell = np.concatenate([example.dwell.ravel() for example in examples])
    counts = np.array([example.dwell.size for example in examples])
    starts = np.cumsum(counts) - counts

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores = (features @ weights.astype(np.float32)).astype(float)
        logs = scores - np.repeat(np.logaddexp.reduceat(scores, starts), counts)
        gradient = (np.exp(logs) - dwell).astype(np.float32) @ features
        return PENALTY / 2 * weights @ weights - dwell @ logs, gradient + PENALTY * weights

    start, options = np.zeros(features.shape[1]), {"maxiter": 100, "ftol": 1e-6}
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x


def predict(weights: Floats, regions: Regions) -> Floats:
    """(rows, columns) shares that sum to 1, on the grid of the regions' mask."""
    scores = _features(regions.vectors[regions.mask]) @ weights
    density = np.exp(scores - scores.max()).reshape(regions.mask.shape)
    return density / density.sum()


def map_importance(mask: Mask, attention: Floats) -> Floats:
    """(regions,) C_i from a map of the whole photo, whose grid may be coarser than the mask's."""
    rows, columns = (
        ((np.arange(wanted) + 0.5) * given / wanted).astype(np.intp)
        for wanted, given in zip(mask.shape, attention.shape, strict=True)
    )
    totals = np.bincount(mask.ravel(), attention[np.ix_(rows, columns)].ravel())
    return totals / totals.sum()


def check(examples: Sequence[Example]) -> Check:
    """Cross-validates by photo.

    Weights by area are a rival too. They beat equal weights at predicting aimless gaze, and yet
    they search worse, because the background decides.
    """
    rows = []
    for fold in range(FOLDS):
        weights = fit([each for i, each in enumerate(examples) if i % FOLDS != fold])
        rows += [_overlaps(weights, example) for example in examples[fold::FOLDS]]
    overlaps = np.array(rows)
    leads = overlaps[:, :1] - overlaps[:, 1:]
    noise = STANDARD_ERRORS * leads.std(axis=0, ddof=1) / np.sqrt(len(leads))
    predicted, equal, by_area = overlaps.mean(axis=0).tolist()
    return Check(predicted, equal, by_area, passed=bool((leads.mean(axis=0) > noise).all()))


def _overlaps(weights: Floats, example: Example) -> Floats:
    """(3,) sum_i min(C_i, true C_i), for the prediction, equal weights and weights by area."""
    mask, count = example.regions.mask, len(example.regions)
    rivals = [
        map_importance(mask, predict(weights, example.regions)),
        np.full(count, 1 / count),
        map_importance(mask, np.ones(mask.shape)),
    ]
    return np.minimum(rivals, map_importance(mask, example.dwell)).sum(axis=1)


def _features(vectors: Floats) -> Floats:
    """(cells, dimensions + 4): each cell's vector, then x, y and their squares, from -1 to 1."""
    y, x = np.meshgrid(*((np.arange(n) * 2 + 1) / n - 1 for n in vectors.shape[:2]), indexing="ij")
    features = np.dstack([vectors, x, y, x * x, y * y]).astype(np.float32)
    return features.reshape(x.size, -1)
