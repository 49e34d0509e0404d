"""An answer as SVG geometry, in each image's own pixels."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cbir.regions.features.outlines import inner_point, svg_path, svg_points
from cbir.regions.features.regions import Box, Mask, Size
from retrieval.answers import Answer, Result
from retrieval.attention import Boxed, Chosen, Dwell

MOST_FIXATIONS_DRAWN = 1000
LEAST_LABELLED = 0.08


@dataclass(frozen=True)
class DrawnRegion:
    path: str
    point: str
    label_at: list[float]
    importance: float
    brightness: float
    """From 0 to 1, beside the most important region."""
    chosen: bool
    avoided: bool

    @property
    def labelled(self) -> bool:
        return self.importance >= LEAST_LABELLED and not self.chosen


@dataclass(frozen=True)
class Overlay:
    regions: list[DrawnRegion]
    mask: Mask
    shaded: bool
    unit: float
    """A hundredth of the longer side, so that marks have one size on screen."""
    box: Box | None = None
    fixations: list[list[float]] = field(default_factory=list)
    """x, y and radius."""
    scanpath: str = ""

    @property
    def mask_text(self) -> str:
        """Rows with spaces between them, and a letter for each cell's region, from A on."""
        return " ".join("".join(map(chr, row + ord("A"))) for row in self.mask.astype(int))


@dataclass(frozen=True)
class Tile:
    result: Result
    path: str
    """Around the regions that earned the result its rank. Empty for whole-image methods."""


def overlay(answer: Answer) -> Overlay:
    size, attention = answer.size, answer.attention
    importance = answer.importance * (answer.own_box is None)
    chosen = attention.importance(answer.mask, size) > 0
    avoided = {each.region for each in answer.picked if each.is_avoided and each.row is None}
    unit = max(size) / 100
    regions = [
        DrawnRegion(
            path_around(answer.mask, size, region),
            point_text(answer.mask, size, region),
            np.clip(
                inner_point(answer.mask == region, size), 5 * unit, np.subtract(size, 5 * unit)
            ).tolist(),
            share,
            (share / (importance.max() or 1)) ** 0.7,
            isinstance(attention, Chosen) and bool(chosen[region]),
            region in avoided,
        )
        for region, share in enumerate(importance.tolist())
    ]
    shaded = answer.method.formula.uses_attention and bool(answer.importance.any())
    if not isinstance(attention, Dwell):
        return Overlay(
            regions,
            answer.mask,
            shaded,
            unit,
            attention.box if isinstance(attention, Boxed) else None,
        )
    fixations = attention.fixations[:: 1 + len(attention.fixations) // MOST_FIXATIONS_DRAWN]
    is_one_viewing = attention.viewings == 1
    radii = np.sqrt(fixations[:, 2].clip(40, 1500) / 250) * unit * (1.6 if is_one_viewing else 0.6)
    circles = np.column_stack([fixations[:, :2], radii]).round(2).tolist()
    scanpath = svg_points(fixations[:, :2]) if is_one_viewing else ""
    return Overlay(regions, answer.mask, shaded, unit, fixations=circles, scanpath=scanpath)


def tiles(answer: Answer, skip: int) -> list[Tile]:
    return [Tile(result, _matched_path(result)) for result in answer.results[skip:]]


def _matched_path(result: Result) -> str:
    if not result.matches:
        return ""
    best, *others = result.matches
    if best.boxes:
        return box_path(best.boxes[1])
    regions = [
        best.region,
        *(match.region for match in others if match.lead > abs(best.lead) * 0.6),
    ]
    return path_around(result.entry.mask, result.entry.size, *sorted(set(regions[:3])))


def path_around(mask: Mask, size: Size, *regions: int) -> str:
    cells = np.isin(mask, regions)
    return _outline(np.packbits(cells).tobytes(), cells.shape, size)


@lru_cache(4096)
def _outline(bits: bytes, shape: tuple[int, int], size: Size) -> str:
    """Live search draws the same ones many times a second."""
    cells = np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1])
    return svg_path(cells.reshape(shape).astype(bool), size)


def box_path(box: Box) -> str:
    return f"M{box.x:g},{box.y:g}h{box.width:g}v{box.height:g}h{-box.width:g}Z"


def point_text(mask: Mask, size: Size, region: int) -> str:
    """A point well inside the region, as the address writes it."""
    return "{:.6g},{:.6g}".format(*inner_point(mask == region, size))
