from functools import cached_property

from django.conf import settings
from django.db import models

from cbir.library.models import LABEL_LENGTH, Collection, Image
from gaze.analysis.relevance.model import RelevanceModel
from gaze.analysis.targets.fit import Fit


class TargetSettings(models.Model):
    """A collection without one has the paper's."""

    collection = models.OneToOneField(Collection, models.CASCADE, related_name="target_settings")
    values = models.JSONField()


class TargetFit(models.Model):
    """It names no viewer: fingerprints say which viewings it used."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="fits")
    source = models.CharField(max_length=20)
    key = models.CharField(max_length=64, help_text="Of the viewings, settings and version.")
    result = models.JSONField()
    assigned = models.JSONField(help_text="Each fixation's target, by viewing id.")
    used = models.JSONField()
    excluded = models.JSONField()
    pinned = models.BooleanField(default=False, help_text="A refit never replaces it.")
    fitted_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("image", "source", name="one_fit_a_source")]

    @cached_property
    def fit(self) -> Fit:
        return Fit.model_validate(self.result)


class RelevantImage(models.Model):
    image = models.ForeignKey(Image, models.CASCADE, related_name="relevant_to")
    task = models.CharField(max_length=LABEL_LENGTH, blank=True, help_text="Empty for every task.")

    class Meta:
        constraints = [models.UniqueConstraint("image", "task", name="one_mark_a_task")]


class Training(models.Model):
    """Where a relevance model came from. Deleting it deletes the model in every collection."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="trainings")
    source = models.CharField(max_length=20)
    digest = models.CharField(max_length=64, db_index=True, help_text="Of the model's numbers.")
    used = models.JSONField(help_text="The fingerprints of the viewings.")
    accuracy = models.FloatField(null=True, help_text="On held-out images.")


class StoredModel(models.Model):
    """The relevance model that a collection uses, for its targets or for its whole images."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="relevance_models")
    unit = models.CharField(max_length=10)
    training = models.ForeignKey(
        Training, models.CASCADE, null=True, related_name="+", help_text="If it was on this server."
    )
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("collection", "unit", name="one_model_a_unit")]


class Searcher(models.Model):
    """How one person attended to pages of results, and which photos they gave a thumb up."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="searchers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    source = models.CharField(max_length=20)
    pages = models.JSONField(default=list, help_text="Features and labels. It names no photo.")
    model = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "user", "source", name="one_searcher")]

    @property
    def relevance_model(self) -> RelevanceModel | None:
        return RelevanceModel.model_validate(self.model) if self.model else None


class Report(models.Model):
    """Figures over all of a collection's gaze from one source.

    A finished one stays until the next of its kind is finished.
    """

    class Kind(models.TextChoices):
        COMPARISON = "comparison"
        RELEVANCE = "relevance"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="target_reports")
    kind = models.CharField(max_length=10, choices=Kind)
    source = models.CharField(max_length=20)
    key = models.CharField(max_length=64, help_text="Of the gaze, labels, settings and version.")
    settings = models.JSONField()
    part_count = models.PositiveIntegerField()
    replaces_models = models.BooleanField(default=False, help_text="Even those that score better.")
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["collection", "kind", "source"],
                condition=models.Q(result__isnull=is_unfinished),
                name=name,
            )
            for name, is_unfinished in (("one_finished_report", False), ("one_next_report", True))
        ]

    @property
    def job_subject(self) -> str:
        return f"target-report:{self.pk}"


class ReportPart(models.Model):
    """One image's share of a report, until the last part is in."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="parts")
    image_number = models.BigIntegerField(help_text="Not a key: the part outlives its image.")
    result = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("report", "image_number", name="one_part_an_image")]
