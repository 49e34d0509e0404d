"""Sizes and rectangles, in pixels of the upright image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


class Size(NamedTuple):
    width: int
    height: int


class Box(NamedTuple):
    """A rectangle in image pixels, from its top-left corner."""

    x: float
    y: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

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
