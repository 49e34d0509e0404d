"""Trains the predictor, and scores it as the paper's Table 2 does."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cbir.lib.bootstrap import Estimate, mean_estimate
from cbir.lib.geometry import Floats
from gaze.analysis.onsets import Timing
from gaze.analysis.relevance.features import COUNT, INPUTS
from gaze.analysis.relevance.labels import Example
from gaze.analysis.relevance.model import RelevanceModel, Unit, regression
from gaze.analysis.targets.fit import FrozenModel
from gaze.analysis.targets.viewing_data import Indices

FOLDS = 10
MIN_EXAMPLES = 10
CHOOSERS = ("Predictor", "Most fixated", "Random", "Last fixated")


class Accuracy(FrozenModel):
    """How often the region that each chooser ranks first is relevant."""

    title: str
    cases: int
    images: int
    derived_onsets: int
    """How many of the viewings had none recorded."""
    scores: dict[str, Estimate]
    leads: dict[str, Estimate]
    """The predictor's over each of the others, case by case."""


def train(examples: Sequence[Example], unit: Unit, trained_on: str) -> RelevanceModel:
    inputs = np.vstack([example.inputs for example in examples])
    weights, bias = regression(inputs, np.concatenate([example.relevant for example in examples]))
    return RelevanceModel(
        unit=unit,
        trained_on=trained_on,
        examples=len(examples),
        bias=bias,
        weights=dict(zip(INPUTS, weights.tolist(), strict=True)),
    )


def cross_validate(title: str, examples: Sequence[Example], seed: int) -> Accuracy | None:
    """None if there are too few cases. No image is in both training and testing."""
    groups = _groups(examples)
    if len(set(groups.values())) < 2:
        return None
    shuffled = np.random.default_rng(seed).permutation(sorted(set(groups.values()))).tolist()
    group_rows = [np.array([groups[r.seen.image] for r in e.scan.regions]) for e in examples]
    # A scan of several groups is scored fold by fold, and one image alone offers no choice.
    is_split = any(np.ptp(rows) for rows in group_rows)
    fold_count = min(FOLDS, max(2, len(shuffled) // 2)) if is_split else FOLDS
    fold_of = {group: place % fold_count for place, group in enumerate(shuffled)}
    fold_rows = [np.array([fold_of[group] for group in rows]) for rows in group_rows]
    hits, resampled_with = [], []
    for example, scores, folds, own_groups in zip(
        examples, _held_out_scores(examples, fold_rows), fold_rows, group_rows, strict=True
    ):
        for fold in np.unique(folds):
            here = folds == fold
            relevant = example.relevant[here]
            if here.all() or (relevant.any() and not relevant.all()):
                is_last = np.arange(len(here)) == example.scan.last
                ranks = scores, example.scan.features[:, COUNT], np.zeros(len(here)), is_last
                # A tie counts as a pick at random among the tied.
                hits.append([relevant[r[here] == r[here].max()].mean() for r in ranks])
                resampled_with.append(int(own_groups[here].min()))
    if len(hits) < MIN_EXAMPLES:
        return None
    columns = dict(zip(CHOOSERS, np.transpose(hits), strict=True))
    viewings = {r.seen.id: r.seen for example in examples for r in example.scan.regions}
    return Accuracy(
        title=title,
        cases=len(hits),
        images=len(groups),
        derived_onsets=sum(seen.timed[1] is Timing.DERIVED for seen in viewings.values()),
        scores={name: mean_estimate(hit, resampled_with, seed) for name, hit in columns.items()},
        leads={
            name: mean_estimate(columns[CHOOSERS[0]] - columns[name], resampled_with, seed)
            for name in CHOOSERS[1:]
        },
    )


def _groups(examples: Sequence[Example]) -> dict[str, int]:
    """By image. Those that share a page stay together, unless that joins most of them."""
    images = sorted({region.seen.image for example in examples for region in example.scan.regions})
    joined = DisjointSet(images)
    for example in examples:
        for region in example.scan.regions:
            joined.merge(region.seen.image, example.scan.regions[0].seen.image)
    numbers = {image: number for number, image in enumerate(images)}
    pages = {image: numbers[joined[image]] for image in images}
    largest = max(Counter(pages.values()).values(), default=0)
    return pages if largest <= len(images) / 2 else numbers


def _held_out_scores(examples: Sequence[Example], fold_rows: Sequence[Indices]) -> list[Floats]:
    inputs = np.vstack([example.inputs for example in examples])
    relevant = np.concatenate([example.relevant for example in examples])
    folds, scores = np.concatenate(fold_rows), np.empty(len(relevant))
    for fold in np.unique(folds):
        weights, _ = regression(inputs[folds != fold], relevant[folds != fold])
        scores[folds == fold] = inputs[folds == fold] @ weights
    return np.split(scores, np.cumsum([len(rows) for rows in fold_rows])[:-1])
