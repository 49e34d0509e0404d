"""Gaze, a box and clicked regions all become weights over the query's regions."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cbir.lib.geometry import Box, Floats, Size
from cbir.regions.features.regions import Mask
from gaze.analysis.importance import box_importance, chosen_importance, dwell_importance
from gaze.formats.recording import Source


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
    among: int = 0
    """How many viewings this one was chosen from, if it was."""

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return dwell_importance(mask, size, self.fixations, longer_than_ms)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "source": self.source,
            "viewers": self.viewers,
            "fixations": len(self.fixations),
            "off_image": self.off_image,
        }


@dataclass(frozen=True, kw_only=True)
class Reweighted(Dwell):
    """Gaze that counts by its targets, and not by its durations."""

    weighted_points: Floats
    """(n, 3) x, y and weight."""
    weighting: str
    """In words, which say whether a model was used."""

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return dwell_importance(mask, size, self.weighted_points)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"weighting": self.weighting}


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
class Targeted(Boxed):
    """The box around one fitted target."""

    kind = "target"

    number: int
    source: Source

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"target": self.number, "source": self.source}


@dataclass(frozen=True)
class Chosen(Attention):
    kind = "points"
    whole_share = 0.0

    points: Floats

    def importance(self, mask: Mask, size: Size, longer_than_ms: float = 0) -> Floats:
        return chosen_importance(mask, size, self.points)
