"""Bottom-up saliency of the colour regions, and an image's salient objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir.lib.geometry import Box, Floats, Size
from cbir.regions.features.histograms import COLOUR_BINS, bin_colours
from cbir.regions.features.outlines import bounds
from cbir.regions.features.regions import Regions

REACH = 0.4
"""The distance, in image sides, over which a region's contrast with another falls by e."""

_COLOURS = bin_colours()


@dataclass(frozen=True)
class SalientObjects:
    """One or more, the most salient first."""

    vectors: Floats
    """(objects, BINS)"""
    boxes: list[Box]
    regions: list[int]
    """The colour region that each is, or that fills most of its box."""
    from_boxes: bool


def region_contrast(regions: Regions) -> Floats:
    """(regions,) how far each one's mean colour is from those of large regions near it."""
    rows, columns = regions.mask.shape
    cells = regions.mask.ravel()
    areas = np.bincount(cells)
    down, across = np.repeat(np.arange(rows), columns), np.tile(np.arange(columns), rows)
    sums = [np.bincount(cells, across) / columns, np.bincount(cells, down) / rows]
    centres = np.column_stack(sums) / areas[:, None]
    colours = regions.vectors[:, :COLOUR_BINS] @ _COLOURS
    return (_apart(colours) * np.exp(-_apart(centres) / REACH)) @ areas / len(cells)


def objects_of(
    regions: Regions, size: Size, described_boxes: Sequence[tuple[Box, Floats]]
) -> SalientObjects:
    """The boxes or, with none, the colour regions whose contrast is at least the mean."""
    contrast, mask = region_contrast(regions), regions.mask
    if not described_boxes:
        count = max(1, int((contrast >= contrast.mean()).sum()))
        chosen = np.argsort(-contrast, kind="stable")[:count].tolist()
        boxes = [bounds(mask == region, size) for region in chosen]
        return SalientObjects(regions.vectors[chosen], boxes, chosen, from_boxes=False)
    insides = (box.coverage(size, mask.shape).ravel() for box, _ in described_boxes)
    overlaps = np.stack([np.bincount(mask.ravel(), inside) for inside in insides])
    order = np.argsort(-(overlaps @ contrast) / overlaps.sum(axis=1), kind="stable")
    return SalientObjects(
        np.stack([described_boxes[i][1] for i in order]),
        [described_boxes[i][0] for i in order],
        overlaps[order].argmax(axis=1).tolist(),
        from_boxes=True,
    )


def _apart(points: Floats) -> Floats:
    return np.linalg.norm(points[:, None] - points, axis=-1)
