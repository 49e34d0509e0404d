"""Fixations that stand in for a viewer's own, and know nothing of the photo. All are (n, 3)."""

import numpy as np

from cbir.lib.geometry import Floats, Size

CENTRE_SPREAD = 0.2
"""The standard deviation, as a share of each side. It is fixed, not fitted to the gaze."""


def centre_bias(fixations: Floats, size: Size, random: np.random.Generator) -> Floats:
    """The same durations, at places drawn from a Gaussian about the centre, cut off at the edge."""
    places = np.full((len(fixations), 2), -1.0)
    while (outside := (places < 0) | (places >= 1)).any():
        places[outside] = random.normal(0.5, CENTRE_SPREAD, outside.sum())
    return np.column_stack([places * size, fixations[:, 2]])


def moved(fixations: Floats, recorded_on: Size, onto: Size) -> Floats:
    return fixations * [onto.width / recorded_on.width, onto.height / recorded_on.height, 1]


def donors(photos: list[int], random: np.random.Generator) -> dict[int, int]:
    """For two or more photos: each takes from one other, and gives to one other."""
    ring = random.permutation(photos).tolist()
    return dict(zip(ring, ring[1:] + ring[:1], strict=True))
