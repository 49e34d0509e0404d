"""The flags of `import_gaze`, as JSON."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from cbir.api.parsing import Given
from cbir.lib.errors import UserError
from cbir.library.models import LABEL_LENGTH
from cbir.library.names import clean_name
from gaze.formats.mapped import ROLES
from gaze.formats.recording import Check, Clock, TimeUnit
from gaze.importing.choices import EVERYONE, Choices, Part
from gaze.importing.choices_form import (
    DETECTION_NUMBERS,
    FRAMES,
    ChoicesForm,
    as_text,
    rectangle_in,
    repeats_from,
)

Name = Annotated[str, AfterValidator(clean_name)]
Label = Annotated[str, Field(max_length=LABEL_LENGTH), AfterValidator(clean_name)]
Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
Rectangle = tuple[Number, Number, Number, Number]


class ShownImage(Given):
    image: Name
    rectangle: Rectangle | None = None
    """Where it was on the screen. Each image of a page of several needs one."""


class GazeChoices(Given):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dry_run": True}]})

    dry_run: bool = False
    """Store nothing. Say what would be stored, and which questions are open."""
    replace: bool = False
    """Replace viewings that were stored before: from this file, or one that it corrects."""
    keep_both: bool = False
    """Keep those, and add these as second looks."""
    accept: list[Check] = []
    """Store what these checks find doubtful."""
    save_mapping: Label | None = None
    """Remember `columns`, with their frame, units and clock, under this name."""

    viewer: Label | None = None
    """For a file of one viewer."""
    viewer_from_name: int | None = None
    """This part of the file's name, from 1, is the viewer."""
    rename_viewers: dict[Name, Annotated[Label, Field(min_length=1)]] = {}
    """New names by old."""
    task: Label | None = None
    """For trials that have none."""
    task_from_name: int | None = None

    images: dict[Name, Name | list[ShownImage]] = {}
    """By stimulus, in place of matching by name. The stimulus of a file that names none is ""."""
    ignore: list[Name] = []
    """Stimuli to leave out."""
    screen: tuple[int, int] | None = None
    """Its width and height, in pixels."""
    fit: Literal["fit", "fill", "centred"] | None = None
    rectangle: Rectangle | None = None
    """Where the image was on the screen: x, y, width and height."""
    offset: tuple[Number, Number] | None = None
    """Moves everyone's gaze, in the file's units."""
    offsets: dict[Name, tuple[Number, Number]] = {}
    """The same, by viewer."""
    from_ms: float | None = None
    to_ms: float | None = None
    keep_early: bool = False
    """Keep a fixation that began before the image."""

    viewer_column: str | None = None
    stimulus_column: str | None = None
    task_column: str | None = None
    task_event: str | None = None
    """Events that start with this name the task."""
    onset_message: str | None = None
    """The image appears at a message that starts with this."""
    end_message: str | None = None
    eye: Literal["left", "right"] | None = None
    y_axis: Literal["up", "down"] | None = None
    """For BIDS that counts from the screen's centre."""
    detect: dict[str, float | str] = Field(
        default={}, description=f"Any of: method, {', '.join(DETECTION_NUMBERS)}."
    )
    columns: dict[str, str] = Field(
        default={}, description=f"Names or numbers, by role: {', '.join(ROLES)}."
    )
    frame: str | None = Field(default=None, description=f"Of mapped x and y: {', '.join(FRAMES)}.")
    time_unit: TimeUnit | None = None
    duration_unit: TimeUnit | None = None
    clock: Clock | None = None
    """Whether mapped times start again with each image. By default the data shows."""

    def as_choices(self) -> Choices:
        typed: dict[str, Any] = self.model_dump()
        typed |= {"screen": "x".join(map(str, self.screen or ()))}
        typed |= {"rectangle": as_text(self.rectangle)}
        typed |= {"repeats": repeats_from(replace=self.replace, keep_both=self.keep_both)}
        for key, prefix, known in (
            ("detect", "", ["method", *DETECTION_NUMBERS]),
            ("columns", "column_", ROLES),
        ):
            if typed[key].keys() - set(known):
                raise UserError(f"The keys of {key} are: {', '.join(known)}.")
            typed |= {prefix + name: value for name, value in typed[key].items()}
        choices = ChoicesForm(typed).applied_to(Choices())
        for stimulus, shown in self.images.items():
            choices.images[stimulus] = [
                Part(image=each.image, rectangle=rectangle_in(as_text(each.rectangle)))
                for each in ([ShownImage(image=shown)] if isinstance(shown, str) else shown)
            ]
        choices.images |= {stimulus: [] for stimulus in self.ignore}
        choices.offsets = self.offsets | ({EVERYONE: self.offset} if self.offset else {})
        choices.renamed = self.rename_viewers
        return choices
