"""Gaze, a box and clicked regions all become weights over the query's regions."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cbir.errors import UserError
from cbir.regions.features.regions import Box, Floats, Mask, Size
from gaze.analysis.importance import box_importance, chosen_importance, dwell_importance, on_image
from gaze.formats.recording import Source
from gaze.stored import gaze_on
from retrieval.query import Query
from retrieval.subjects import Subject


@dataclass(frozen=True)
class Attention:
    """On its own, no attention at all."""

    kind: ClassVar[str] = "none"
    whole_share: ClassVar[float] = 0.5
    """g: how much of the default distance the whole image decides."""

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return np.zeros(int(mask.max()) + 1)

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind}


@dataclass(frozen=True)
class Dwell(Attention):
    kind = "fixations"
    whole_share = 0.3

    fixations: Floats
    source: Source
    viewers: tuple[str, ...] = ()
    viewings: int = 1
    off_image: int = 0

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return dwell_importance(mask, size, self.fixations, longer_than_ms)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "source": self.source,
            "viewers": self.viewers,
            "fixations": len(self.fixations),
            "off_image": self.off_image,
        }


@dataclass(frozen=True)
class Boxed(Attention):
    kind = "box"
    whole_share = 0.0

    box: Box

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return box_importance(mask, size, self.box)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"box": self.box}


@dataclass(frozen=True)
class Chosen(Attention):
    kind = "points"
    whole_share = 0.0

    points: Floats

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return chosen_importance(mask, size, self.points)


def attention_of(subject: Subject, query: Query) -> Attention:
    size = subject.size
    frame = f"{subject.name}, which is {size.width} x {size.height} pixels"
    if query.box:
        box = Box(*query.box).clipped(size)
        if box is None:
            raise UserError(f"The box lies outside {frame}.")
        if min(box.width, box.height) < 0.01 or max(
            box.x + box.width, box.y + box.height
        ) <= 1 < min(size):
            raise UserError(f"The box is too small. Give it in pixels of {frame}.")
        return Boxed(box)
    if given := query.fixations or query.points:
        rows = np.array(given)
        inside = rows[on_image(rows, size)]
        if not len(inside):
            raise UserError(f"Every {'point' if query.points else 'fixation'} is outside {frame}.")
        if query.points:
            return Chosen(inside)
        if not inside[:, 2].any():
            raise UserError("Every fixation lasts 0 ms. Give each as [x, y, milliseconds].")
        return Dwell(inside, query.source or Source.GAZE, off_image=len(rows) - len(inside))
    if [] in (query.fixations, query.points):
        return Attention()
    if subject.image:
        stored = gaze_on(subject.image, query.viewer, query.task, query.source)
        if stored:
            return Dwell(stored.fixations, stored.source, tuple(stored.viewers), stored.viewings)
    elif query.viewer is not None:
        raise UserError(f"{subject.name} is not in the collection, so it has no stored gaze.")
    return Attention()
