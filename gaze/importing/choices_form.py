"""Choices as typed text. The page and the command's flags both go through this form."""

import math
import re
from dataclasses import asdict, fields
from typing import Any

from django import forms

from cbir.lib.errors import UserError
from cbir.lib.geometry import Box, Size
from cbir.library.models import LABEL_LENGTH
from gaze.analysis.detection import METHODS, DetectionSettings
from gaze.analysis.placement import Layout, Timing
from gaze.formats.mapped import ROLES
from gaze.formats.recording import Check, ColumnMapping, Frame, ReadOptions
from gaze.importing.choices import Choices

FRAMES = {
    frame.name.lower().replace("_", "-"): frame for frame in Frame if "MEDIA" not in frame.name
}
DETECTION_NUMBERS = [field.name for field in fields(DetectionSettings) if field.name != "method"]
MAPPING_FIELDS = [
    *(f"column_{role}" for role in ROLES),
    *("frame", "time_unit", "duration_unit", "clock"),
]
_ROLE_LABELS = {
    "time": "time, or onset",
    "end": "or its end",
    "fixation": "fixation number",
    "image_onset": "when the image appeared",
    "eye": "which eye",
}
_READING_FIELDS = (
    *("viewer_column", "stimulus_column", "task_column", "task_event"),
    *("onset_message", "end_message", "eye", "y_axis"),
)
UNITS = [("ms", "ms"), ("s", "s"), ("us", "µs")]
FITS = [
    ("", "Not said"),
    ("fit", "Fit: as large as the screen allows"),
    ("fill", "Fill: stretched over the screen"),
    ("centred", "Centred, at its own size"),
]


def numbers_in(text: str, example: str) -> list[float]:
    """As many as `example` has, with commas, spaces or an x between them."""
    try:
        numbers = [float(part) for part in re.split(r"[\s,;xX\u00d7]+", text.strip())]
    except ValueError:
        numbers = []
    if len(numbers) != len(re.split("[,x]", example)) or not all(abs(n) < 1e9 for n in numbers):
        raise UserError(f"{text!r} should be numbers like {example}.")
    return numbers


def rectangle_in(text: str) -> Box | None:
    box = Box(*numbers_in(text, "240,0,1440,1080")) if text.strip() else None
    if box and min(box.width, box.height) < 1:
        raise UserError(f"The rectangle {text!r} needs a width and a height in pixels.")
    return box


def as_text(numbers: tuple[float, ...] | None, between: str = ",") -> str:
    return between.join(f"{number:.10g}" for number in numbers or ())


def _text(label: str, example: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": example})
    return forms.CharField(label=label, required=False, max_length=LABEL_LENGTH, widget=widget)


def _choice(label: str, choices: list[tuple[str, str]]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=choices)


class MappingForm(forms.Form):
    time_unit = _choice("Unit of time", UNITS)
    duration_unit = _choice("Unit of duration", [("", "The same"), *UNITS])
    frame = _choice(
        "x and y are in", [("", "Not said"), *((k, f.value) for k, f in FRAMES.items())]
    )
    clock = _choice(
        "Times",
        [
            ("", "Tell from the data"),
            ("trial", "Start again with each image"),
            ("session", "Run on through the session"),
        ],
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for role in ROLES:
            self.fields[f"column_{role}"] = _text(_ROLE_LABELS.get(role, role))

    @staticmethod
    def text_of_mapping(mapping: ColumnMapping | None) -> dict[str, Any]:
        if mapping is None:
            return {}
        text = asdict(mapping)
        return {f"column_{role}": text.pop(role) for role in ROLES} | (
            text | {"frame": next(key for key, frame in FRAMES.items() if frame == mapping.frame)}
        )

    @property
    def mapping_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in MAPPING_FIELDS]

    def typed(self) -> dict[str, Any]:
        """With None for what was left empty."""
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise UserError(f"{self[name].label} ({name.replace('_', '-')}): {errors[0]}")
        return {name: None if value == "" else value for name, value in self.cleaned_data.items()}

    def mapping(self) -> ColumnMapping | None:
        data = self.typed()
        columns = {role: data[f"column_{role}"] for role in ROLES if data[f"column_{role}"]}
        if not columns:
            return None
        if not (
            columns.keys() >= {"x", "y"} and columns.keys() & {"time", "duration"} and data["frame"]
        ):
            raise UserError(
                "A mapping needs the columns x and y, the frame that they are in, and either a "
                "duration (for fixations) or a time (for samples)."
            )
        if columns["x"] == columns["y"]:
            raise UserError("x and y need a column each.")
        return ColumnMapping(
            **columns,
            time_unit=data["time_unit"] or "ms",
            duration_unit=data["duration_unit"],
            clock=data["clock"],
            frame=FRAMES[data["frame"]],
        )


class ChoicesForm(MappingForm):
    screen = _text("Screen size, in pixels", "such as 1920x1080")
    fit = _choice("How the image was shown", FITS)
    rectangle = _text("Or its rectangle", "x,y,width,height")
    from_ms = forms.FloatField(label="From (ms)", required=False, min_value=0)
    to_ms = forms.FloatField(label="To (ms)", required=False, min_value=1)
    keep_early = forms.BooleanField(
        label="Keep a fixation that began before the image", required=False
    )
    onset_message = _text("Onset message", "how it starts")
    end_message = _text("End message", "how it starts")
    task = _text("One task for all the rest")
    task_column = _text("From the column or variable")
    task_event = _text("From events that start with")
    task_from_name = forms.IntegerField(label="From the file name", required=False, min_value=1)
    viewer_from_name = forms.IntegerField(
        label="Viewer from the file name", required=False, min_value=1
    )
    viewer_column = _text("Viewer column")
    stimulus_column = _text("Stimulus column")
    eye = _choice("Eye", [("", "The better tracked"), ("left", "Left"), ("right", "Right")])
    y_axis = _choice(
        "From the screen's centre, y grows", [("", "Not said"), ("up", "Up"), ("down", "Down")]
    )
    method = _choice("Method", [(method, method) for method in METHODS])
    accept = forms.MultipleChoiceField(required=False, choices=[(c.value, c.value) for c in Check])
    repeats = _choice("Repeats", [("", ""), ("replace", "replace"), ("keep", "keep")])
    save_mapping = _text("Remember it for this collection as")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in DETECTION_NUMBERS:
            self.fields[name] = forms.FloatField(required=False)
        self.fields["pixels_per_degree"].widget.attrs["placeholder"] = "From the file, or 35"

    @classmethod
    def text_of(cls, choices: Choices) -> dict[str, Any]:
        reading, layout = choices.reading, choices.layout
        text = asdict(reading) | asdict(reading.detection) | asdict(choices.timing) | dict(choices)
        text |= {
            "fit": layout.fit,
            "screen": as_text(layout.screen, "x"),
            "rectangle": as_text(layout.rectangle),
            "save_mapping": choices.mapping_name,
        }
        return text | cls.text_of_mapping(reading.mapping)

    def applied_to(self, choices: Choices) -> Choices:
        data = self.typed()
        if (data["from_ms"] or 0) >= (data["to_ms"] or math.inf):
            raise UserError("The time window must end after it starts.")
        screen = data["screen"] and Size(*map(round, numbers_in(data["screen"], "1920x1080")))
        if screen and min(screen) < 1:
            raise UserError("The screen's size must be in pixels, such as 1920x1080.")
        detection = {n: data[n] for n in ("method", *DETECTION_NUMBERS) if data[n] is not None}
        return choices.model_copy(
            update={
                "reading": ReadOptions(
                    **{name: data[name] for name in _READING_FIELDS},
                    screen=screen,
                    detection=DetectionSettings(**detection),
                    mapping=self.mapping(),
                ),
                "layout": Layout(screen, data["fit"], rectangle_in(data["rectangle"] or "")),
                "timing": Timing(data["from_ms"], data["to_ms"], data["keep_early"]),
                "task": data["task"] or "",
                "task_from_name": data["task_from_name"],
                "viewer_from_name": data["viewer_from_name"],
                "accepted": [check for check in Check if check in data["accept"]],
                "repeats": data["repeats"],
                "mapping_name": data["save_mapping"] or "",
            }
        )


def repeats_from(*, replace: bool, keep_both: bool) -> str:
    if replace and keep_both:
        raise UserError("Choose either to replace or to keep both.")
    return "replace" if replace else "keep" if keep_both else ""
