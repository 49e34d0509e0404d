from functools import cached_property

from django.db import models

from cbir.jobs.models import Job, Progress, failure_of, progress_of, unfinished_jobs
from cbir.library.models import Collection
from retrieval.evaluation.record import Labels, Record
from retrieval.evaluation.run_settings import RunSettings
from retrieval.evaluation.sections import SECTIONS, Section


class Run(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="runs")
    created_at = models.DateTimeField(auto_now_add=True)
    settings_json = models.JSONField()
    record_json = models.JSONField()
    labels_json = models.JSONField()
    viewers = models.JSONField(help_text="Everyone whose attention went into the results.")
    stopped = models.TextField(blank=True, help_text="Why it has no results, and will have none.")
    checked_revision = models.PositiveBigIntegerField(help_text="When `changes` was worked out.")
    changes = models.JSONField(default=list, help_text="What has changed since the run.")

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @cached_property
    def settings(self) -> RunSettings:
        return RunSettings.model_validate(self.settings_json)

    @cached_property
    def record(self) -> Record:
        return Record.model_validate(self.record_json)

    @cached_property
    def labels(self) -> Labels:
        return Labels.model_validate(self.labels_json)

    @property
    def sections(self) -> list[Section]:
        """In a fixed order, which a database's JSON need not keep."""
        return [section for name, section in SECTIONS.items() if name in self.record.sections]

    @property
    def job_subject(self) -> str:
        return f"evaluation:{self.pk}"

    @cached_property
    def progress(self) -> Progress | None:
        """In query photos. None once it has ended."""
        if not unfinished_jobs(self.job_subject):
            return None
        return progress_of(list(Job.objects.filter(subject=self.job_subject)))

    @cached_property
    def problem(self) -> str:
        """Why it ended without results."""
        if self.progress:
            return ""
        # Read after the jobs: a run is marked as stopped in the same step as they are cancelled.
        stopped = Run.objects.filter(pk=self.pk).values_list("stopped", flat=True).first()
        if stopped is None:
            return "It was deleted."
        failure = failure_of(self.job_subject)
        return stopped or (failure and f"It failed. {failure}")

    @property
    def has_results(self) -> bool:
        return not self.progress and not self.problem


class Outcome(models.Model):
    """How every contender did on one query."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="outcomes")
    section = models.CharField(max_length=20)
    position = models.PositiveIntegerField(help_text="Among the section's queries.")
    query = models.JSONField(help_text="The fields of a RunQuery.")
    measures = models.BinaryField(help_text="(contenders, columns) float32, with zlib.")
    rankings = models.BinaryField(help_text="(contenders, first results) uint32, with zlib.")

    class Meta:
        constraints = [
            models.UniqueConstraint("run", "section", "position", name="one_outcome_a_query")
        ]
