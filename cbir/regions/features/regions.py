"""The shapes that every descriptor shares: a mask, a vector per region, and a box."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""(height, width, 3) sRGB."""
Mask = NDArray[np.uint8]
"""(rows, columns) of region numbers from 0, stretched over the whole image."""
Floats = NDArray[np.floating]


class Size(NamedTuple):
    width: int
    height: int


@dataclass(frozen=True)
class Regions:
    mask: Mask
    vectors: Floats
    """(regions, dimensions)"""
    whole: Floats
    """(dimensions,), describing the whole image."""

    def __len__(self) -> int:
        return len(self.vectors)


class Box(NamedTuple):
    """A rectangle in image pixels, from its top-left corner."""

    x: float
    y: float
    width: float
    height: float

    def clipped(self, size: Size) -> "Box | None":
        """The part inside the image, or None if there is none."""
        left, top = max(self.x, 0), max(self.y, 0)
        right = min(self.x + self.width, size.width)
        bottom = min(self.y + self.height, size.height)
        if right <= left or bottom <= top:
            return None
        return Box(left, top, right - left, bottom - top)

    def scaled(self, across: float, down: float) -> "Box":
        return Box(self.x * across, self.y * down, self.width * across, self.height * down)

    def coverage(self, size: Size, shape: tuple[int, ...]) -> Floats:
        """(rows, columns): the share of each cell of a grid over the image that is in the box."""
        rows, columns = shape[:2]
        cells = self.scaled(columns / size.width, rows / size.height)
        return np.outer(
            _overlap(cells.y, cells.height, rows), _overlap(cells.x, cells.width, columns)
        )


def _overlap(start: float, length: float, cells: int) -> Floats:
    return np.diff(np.clip(np.arange(cells + 1.0), start, start + length))


def unit_length(vectors: Floats) -> Floats:
    """Scale along the last axis to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
