from pathlib import Path

from django import forms

from cbir.folders.allowed_paths import usable_folder
from cbir.folders.models import Schedule
from cbir.lib.errors import UserError


class FolderForm(forms.Form):
    path = forms.CharField(label="Folder", max_length=4000, strip=False)
    exclusions = forms.CharField(
        label="Leave out, one pattern a line",
        required=False,
        max_length=4000,
        widget=forms.Textarea({"rows": 3, "placeholder": "*.png\nprivate\n2019/drafts"}),
    )
    every_hours = forms.TypedChoiceField(
        label="Rescan, if linked", choices=Schedule, coerce=int, required=False, empty_value=None
    )

    def clean_exclusions(self) -> list[str]:
        return self.cleaned_data["exclusions"].splitlines()


class NewFolderForm(FolderForm):
    way = forms.ChoiceField(
        label="Take the photos by",
        choices={"link": "Linking: read them in place", "copy": "Copying them into Lookalike"},
    )
    field_order = ["path", "way"]

    def clean_path(self) -> Path:
        try:
            return usable_folder(self.cleaned_data["path"], by_command=False)
        except UserError as problem:
            raise forms.ValidationError(str(problem)) from problem

    @property
    def is_linking(self) -> bool:
        return self.cleaned_data["way"] == "link"
