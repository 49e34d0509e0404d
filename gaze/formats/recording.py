"""What a reader makes of a gaze file."""

from dataclasses import dataclass
from enum import StrEnum

from cbir.regions.features.regions import Floats


class Source(StrEnum):
    """Where attention came from, the most direct first. Sources are never pooled unasked."""

    GAZE = "gaze"
    POINTER = "pointer"
    PREDICTED = "predicted"
    SIMULATED = "simulated"

    @property
    def label(self) -> str:
        return {
            Source.GAZE: "gaze",
            Source.POINTER: "pointer data",
            Source.PREDICTED: "predicted attention",
            Source.SIMULATED: "simulated gaze",
        }[self]


@dataclass(frozen=True)
class RecordedViewing:
    stimulus: str
    viewer: str
    task: str
    trial: str
    source: Source
    fixations: Floats
    """(n, 4) in viewing order: x, y, duration and onset in ms. An unknown onset is NaN."""


@dataclass(frozen=True)
class Recording:
    format: str
    viewings: list[RecordedViewing]
    without_position: int
    """Rows that were left out because the tracker had lost the eye."""
    ignored_columns: list[str]
