"""Importance C_i (Ren et al. 2015, section 2): each region's share of the attention."""

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Box, Floats, Size
from cbir.regions.features.regions import Mask

REN_2015_THRESHOLD_MS = 250
"""The paper counts a fixation only if it is longer than this."""


def on_image(points: Floats, size: Size) -> NDArray[np.bool_]:
    """(n,) for (n, 2 or more) rows that start with x and y. The far edges are outside."""
    x, y = points[:, 0], points[:, 1]
    return (x >= 0) & (x < size.width) & (y >= 0) & (y < size.height)


def regions_under(mask: Mask, size: Size, points: Floats) -> Mask:
    """(n,) region numbers, for points that are on the image."""
    rows, columns = mask.shape
    row = np.minimum(points[:, 1] * rows / size.height, rows - 1).astype(np.intp)
    column = np.minimum(points[:, 0] * columns / size.width, columns - 1).astype(np.intp)
    return mask[row, column]


def dwell_importance(
    mask: Mask, size: Size, fixations: Floats, longer_than_ms: float = 0
) -> Floats:
    """(regions,) C_i = d_i / sum(d) from (n, 3) x, y and milliseconds; all 0 if none counts.

    A fixation off the image is left out, not clamped.
    """
    counted = fixations[on_image(fixations, size) & (fixations[:, 2] > longer_than_ms)]
    return _shares(mask, regions_under(mask, size, counted), counted[:, 2])


def box_importance(mask: Mask, size: Size, box: Box) -> Floats:
    """(regions,) the share of the box's area that lies on each region."""
    return _shares(mask, mask.ravel(), box.coverage(size, mask.shape).ravel())


def chosen_importance(mask: Mask, size: Size, points: Floats) -> Floats:
    """(regions,) equal shares for the regions under (n, 2) points."""
    chosen = np.unique(regions_under(mask, size, points[on_image(points, size)]))
    return _shares(mask, chosen, np.ones(len(chosen)))


def _shares(mask: Mask, regions: Mask, amounts: Floats) -> Floats:
    totals = np.bincount(regions, amounts, int(mask.max()) + 1)
    shares: Floats = totals / (totals.sum() or 1)
    return shares
