from django import forms

from cbir.lib.errors import UserError
from gaze.analysis.targets.settings import FitSettings, Priors
from gaze.targets.wording import flat_settings

SAMPLING = {
    "regions": "Regions, K: a number, auto, or empty",
    "chains": "Chains",
    "sweeps": "Sweeps of each chain",
    "seed": "Seed",
    "gmm_alpha": "GMM alpha: empty for the target mixture",
}
PRIORS = {name: field.title for name, field in Priors.model_fields.items()}


class SettingsForm(forms.Form):
    """An empty field is the default."""

    def __init__(self, settings: FitSettings, data: dict[str, str] | None = None) -> None:
        super().__init__(data, initial=flat_settings(settings), label_suffix="")
        for name, label in (SAMPLING | PRIORS).items():
            self.fields[name] = forms.CharField(label=label, required=False, max_length=20)
        self.settings = FitSettings()

    def clean(self) -> None:
        for name, text in list(self.cleaned_data.items()):
            try:
                self.settings = self.settings.changed({name: text.lower()} if text else {})
            except UserError as problem:
                self.add_error(name, str(problem).removeprefix(f"{name}: "))

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        sections = ("Sampling", SAMPLING), ("Priors", PRIORS)
        return [(title, [self[name] for name in names]) for title, names in sections]
