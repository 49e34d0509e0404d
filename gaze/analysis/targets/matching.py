"""Gives each target the same number in every draw, so that draws can be averaged."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from cbir.lib.geometry import Floats
from gaze.analysis.targets.gibbs import Draws, compiled
from gaze.analysis.targets.viewing_data import Indices, Packed

ROUNDS = 3


def matched(draws: Draws) -> Draws:
    """Renumber each draw to share the most fixations with the best draw, then with the mean."""
    count, regions = draws.rates.shape
    labels = draws.labels[[draws.log_posterior.argmax()]]
    for _ in range(ROUNDS):
        overlaps = _overlaps(draws.labels, _label_shares(labels, regions))
        order = np.array([linear_sum_assignment(each, maximize=True)[1] for each in overlaps])
        labels = np.take_along_axis(order.argsort(axis=1).astype(np.int8), draws.labels, axis=1)
    rows = np.arange(count)[:, None]
    weights = np.take_along_axis(draws.weights, order[:, None, :], axis=2)
    return Draws(
        labels, draws.gaussians[rows, order], weights, draws.rates[rows, order], draws.log_posterior
    )


@compiled
def tallies(data: Packed, labels: NDArray[np.int8], regions: int) -> tuple[Indices, Indices]:
    """Of each draw: (draws, K) fixations, and (draws, tasks, K) M_kt, the viewings that visit."""
    fixations = np.zeros((len(labels), regions), np.int64)
    visited = np.zeros((len(labels), data.tasks, regions), np.int64)
    for draw in range(len(labels)):
        last_visitor = np.full(regions, -1)
        for fixation in range(labels.shape[1]):
            k, viewing = labels[draw, fixation], data.viewing_of[fixation]
            fixations[draw, k] += 1
            visited[draw, data.task_of[viewing], k] += last_visitor[k] != viewing
            last_visitor[k] = viewing
    return fixations, visited


@compiled
def _label_shares(labels: NDArray[np.int8], regions: int) -> Floats:
    shares = np.zeros((labels.shape[1], regions))
    for draw in range(len(labels)):
        for fixation in range(labels.shape[1]):
            shares[fixation, labels[draw, fixation]] += 1 / len(labels)
    return shares


@compiled
def _overlaps(labels: NDArray[np.int8], shares: Floats) -> Floats:
    """(draws, reference's K, draw's K)"""
    overlaps = np.zeros((len(labels), shares.shape[1], shares.shape[1]))
    for draw in range(len(labels)):
        for fixation in range(labels.shape[1]):
            for k in range(shares.shape[1]):
                overlaps[draw, k, labels[draw, fixation]] += shares[fixation, k]
    return overlaps
