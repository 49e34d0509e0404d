"""The flags of `import_gaze`, as JSON."""

from pydantic import ConfigDict

from gaze.importing.choices import EVERYONE, Choices, Part
from gaze.importing.choices_form import as_text, choices_from_options, rectangle_in
from gaze.importing.options import ImportOptions, ShownImage


class GazeChoices(ImportOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dry_run": True}]})

    def as_choices(self) -> Choices:
        screen, rectangle = "x".join(map(str, self.screen or ())), as_text(self.rectangle)
        choices = choices_from_options(
            self.model_dump() | {"screen": screen, "rectangle": rectangle}
        )
        for stimulus, shown in self.images.items():
            choices.images[stimulus] = [
                Part(image=each.image, rectangle=rectangle_in(as_text(each.rectangle)))
                for each in ([ShownImage(image=shown)] if isinstance(shown, str) else shown)
            ]
        choices.images |= {stimulus: [] for stimulus in self.ignore}
        choices.offsets = self.offsets | ({EVERYONE: self.offset} if self.offset else {})
        choices.renamed = self.rename_viewers
        return choices
