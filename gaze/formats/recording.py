"""What a reader makes of a gaze file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from cbir.regions.features.regions import Box, Floats, Size
from gaze.analysis.detection import DetectionSettings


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


class Frame(StrEnum):
    """What a file's x and y mean. The origin is at the top left unless the value says otherwise."""

    IMAGE = "image pixels"
    MEDIA = "pixels of the media as shown"
    MEDIA_FRACTION = "fractions of the media"
    SCREEN = "screen pixels"
    SCREEN_FROM_BOTTOM = "screen pixels, from the bottom left"
    SCREEN_FRACTION = "fractions of the screen"
    SURFACE = "fractions of the surface"
    SURFACE_FROM_BOTTOM = "fractions of the surface, from the bottom left"


@dataclass(frozen=True)
class Stimulus:
    """Something that was shown and, in the file's frame, as much of where as the file says."""

    name: str
    rectangle: Box | None = None
    centre: tuple[float, float] | None = None
    corner: tuple[float, float] | None = None
    """Of an image at its own size, as is `centre`."""


@dataclass(frozen=True)
class Heading:
    """Who was shown what. Text that the file does not give is empty."""

    viewer: str = ""
    trial: str = ""
    task: str = ""
    stimuli: tuple[Stimulus, ...] = ()
    """Several, for a page of images."""
    screen: Size | None = None
    source: Source = Source.GAZE


@dataclass(frozen=True)
class Trial:
    heading: Heading
    fixations: Floats
    """(n, 4) in order: x, y, duration and onset in ms, of each that overlaps the trial.

    Onsets count from the stimulus's appearance, so an early one is negative. Unknown is NaN.
    """
    shown_ms: float | None = None
    borrowed: tuple[int, ...] = ()
    """Rows that span a change of stimulus, and that a list of all fixations has elsewhere."""


@dataclass(frozen=True)
class Quality:
    sampling_rate_hz: float
    data_loss: float
    """The share of samples with no position."""


@dataclass(frozen=True)
class Recording:
    format: str
    frame: Frame
    trials: list[Trial]
    without_position: int = 0
    """Fixations that were left out because the file gives no position."""
    notes: list[str] = field(default_factory=list)
    """What the reader decided, for the user to check."""
    quality: dict[str, Quality] = field(default_factory=dict)
    """By viewer, where the file has samples."""
    columns: list[str] = field(default_factory=list)
    """Or trial variables: what ReadOptions may name."""
    companions: tuple[Path, ...] = ()
    """Other files that were read with it."""
    is_named_by_folder: bool = False
    """Whether it is all of one stimulus, which only the name of its folder tells."""
    mapping: "ColumnMapping | None" = None
    """The one that it was read by."""
    copy_without: Callable[[str, Path], None] | None = None
    """Writes its files to a folder, less one viewer's rows. None if it can hold only one viewer."""

    @property
    def viewers(self) -> list[str]:
        return list(dict.fromkeys(trial.heading.viewer for trial in self.trials))


@dataclass(frozen=True)
class ColumnMapping:
    """The columns of a table in no known format. With no `duration`, its rows are samples."""

    x: str
    y: str
    time: str = ""
    duration: str = ""
    fixation: str = ""
    """Numbers the fixations, where each has several rows."""
    viewer: str = ""
    stimulus: str = ""
    trial: str = ""
    time_unit: Literal["ms", "s", "us"] = "ms"
    frame: Frame = Frame.SCREEN


@dataclass(frozen=True)
class ReadOptions:
    """What the user knows and the file does not say. A column may also be a trial variable."""

    viewer_column: str | None = None
    stimulus_column: str | None = None
    task_column: str | None = None
    task_event: str | None = None
    """An event or message that starts with this names the task, in the rest of its text."""
    eye: Literal["left", "right"] | None = None
    detection: DetectionSettings = field(default_factory=DetectionSettings)
    mapping: ColumnMapping | None = None

    def task_in(self, event: str) -> str | None:
        if self.task_event and event.strip().startswith(self.task_event):
            return event.strip().removeprefix(self.task_event).strip(" \t:=_") or self.task_event
        return None
