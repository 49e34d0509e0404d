"""Regions as SVG paths. They are cached: live search draws the same ones many times a second."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cbir.lib.geometry import Box, Size
from cbir.regions.features.outlines import inner_point, svg_path
from cbir.regions.features.regions import Mask


class Shape(NamedTuple):
    path: str
    point: tuple[float, float]
    """Well inside it."""

    @property
    def point_text(self) -> str:
        """As the address writes it."""
        return "{:.6g},{:.6g}".format(*self.point)


def shape_of(mask: Mask, size: Size, *regions: int) -> Shape:
    cells = (mask[..., None] == regions).any(axis=-1)
    return _shape(np.packbits(cells).tobytes(), cells.shape, size)


@lru_cache(4096)
def _shape(bits: bytes, grid: tuple[int, int], size: Size) -> Shape:
    cells = np.unpackbits(np.frombuffer(bits, np.uint8), count=grid[0] * grid[1]).reshape(grid) > 0
    return Shape(svg_path(cells, size), inner_point(cells, size))


def box_path(box: Box) -> str:
    return f"M{box.x:g},{box.y:g}h{box.width:g}v{box.height:g}h{-box.width:g}Z"
