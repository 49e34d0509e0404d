"""The form that designs a study."""

from typing import Any

from django import forms

from cbir.library.models import LABEL_LENGTH, Collection
from gaze.studies.models import Study

MAX_TASKS = 20
MAX_IMAGES = 800
"""Each is a form field, and Django takes 1,000 of those."""

USUAL_CONSENT = (
    "We are studying what people look at in photos. Taking part is voluntary, "
    "and you may stop at any time. The results are used for research."
)


class StudyForm(forms.ModelForm):  # type: ignore[type-arg]
    tasks = forms.CharField(
        label="Task prompts",
        help_text="One a line. Each participant is given one of them, for all their photos.",
        initial="Explore the photo freely.",
        widget=forms.Textarea({"rows": 3}),
    )
    consent = forms.CharField(
        label="Consent text",
        help_text="Say who you are and how to reach you. The page adds what is recorded.",
        initial=USUAL_CONSENT,
        max_length=20_000,
        widget=forms.Textarea({"rows": 4}),
    )
    images_each = forms.IntegerField(
        label="Photos a participant",
        help_text="Empty for all.",
        required=False,
        min_value=1,
        max_value=MAX_IMAGES,
    )
    seconds_each = forms.IntegerField(
        label="Seconds a photo",
        help_text="Empty for no limit.",
        required=False,
        min_value=1,
        max_value=300,
    )
    bubble_percent = forms.FloatField(
        label="Bubble radius", help_text="% of the longer side.", min_value=1, max_value=25
    )
    blur_percent = forms.FloatField(
        label="Blur", help_text="% of the longer side.", min_value=0.2, max_value=10
    )

    class Meta:
        model = Study
        fields = [
            *("name", "tasks", "consent", "mode", "images_each", "seconds_each"),
            *("bubble_percent", "blur_percent", "images"),
        ]
        help_texts = {"name": "Participants do not see it."}

    def __init__(self, collection: Collection, data: Any = None) -> None:
        super().__init__(data, instance=Study(collection=collection))
        del self.initial["tasks"], self.initial["consent"]
        self.fields["images"] = forms.TypedMultipleChoiceField(
            choices=list(collection.images.values_list("pk", "name")),
            coerce=int,
            error_messages={
                "required": "Pick at least one photo.",
                "invalid_choice": "A photo that you picked is not in this collection.",
            },
        )

    def clean_tasks(self) -> list[str]:
        lines = (" ".join(line.split()) for line in self.cleaned_data["tasks"].splitlines())
        tasks = list(dict.fromkeys(filter(None, lines)))
        if len(tasks) > MAX_TASKS:
            raise forms.ValidationError(f"Give {MAX_TASKS} prompts at most, not {len(tasks)}.")
        for number, task in enumerate(tasks, 1):
            if len(task) > LABEL_LENGTH:
                raise forms.ValidationError(f"Prompt {number} is over {LABEL_LENGTH} characters.")
        return tasks

    def clean_images(self) -> list[int]:
        images = self.cleaned_data["images"]
        if len(images) > MAX_IMAGES:
            raise forms.ValidationError(f"Pick {MAX_IMAGES} photos at most, not {len(images)}.")
        return images
