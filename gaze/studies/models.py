import secrets
from functools import partial

from django.db import models
from django.urls import reverse

from cbir.library.models import LABEL_LENGTH, Collection, Image, deletions
from gaze.models import GazeSession, ViewerRecord

SESSION_FORMAT = "Pointer study"


class Mode(models.TextChoices):
    CLICK = "click", "Click to reveal"
    MOVE = "move", "Move to reveal"


class Study(models.Model):
    """Blurred images that anyone with the link may uncover. Its design never changes."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="studies")
    session = models.OneToOneField(GazeSession, models.SET_NULL, null=True, related_name="study")
    name = models.CharField(max_length=LABEL_LENGTH)
    token = models.CharField(max_length=32, unique=True, default=partial(secrets.token_urlsafe, 18))
    is_open = models.BooleanField(default=True)
    consent = models.TextField()
    tasks = models.JSONField(help_text="The prompts. Each participant is given one.")
    images = models.ManyToManyField(Image, related_name="+")
    images_each = models.PositiveSmallIntegerField(null=True, blank=True)
    seconds_each = models.PositiveSmallIntegerField(null=True, blank=True)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.CLICK)
    bubble_percent = models.FloatField(default=7, help_text="Radius, of the longer side.")
    blur_percent = models.FloatField(default=2, help_text="Gaussian sigma, of the longer side.")
    joined = models.PositiveIntegerField(default=0, help_text="So that no code is given twice.")
    visits_clear_at = models.FloatField(default=0)
    joins_clear_at = models.FloatField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def path(self) -> str:
        return reverse("studies:take-part", args=[self.token])

    @property
    def images_in_use(self) -> models.QuerySet[Image]:
        return self.images.exclude(collection__in=deletions())


class Participant(models.Model):
    """Someone who consented. Erasing their record erases them, and their traces."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="participants")
    record = models.OneToOneField(ViewerRecord, models.CASCADE, null=True, related_name="+")
    key_digest = models.CharField(max_length=64, help_text="SHA-256 of their cookie.")
    viewer = models.CharField(max_length=LABEL_LENGTH)
    task = models.CharField(max_length=LABEL_LENGTH)
    consented_at = models.DateTimeField(auto_now_add=True)
    active_at = models.DateTimeField(auto_now=True)
    requests_clear_at = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("study", "key_digest", name="one_participant_a_key")]

    def next_trial(self) -> "Trial | None":
        to_do = self.trials.filter(is_done=False).select_related("image__original")
        return to_do.exclude(image__collection__in=deletions()).order_by("number").first()


class Trial(models.Model):
    """One image that a participant is to see."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="trials")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    number = models.PositiveSmallIntegerField(help_text="From 1.")
    is_done = models.BooleanField(default=False)
    trace = models.JSONField(null=True, help_text="As the browser sent it.")

    class Meta:
        constraints = [models.UniqueConstraint("participant", "number", name="one_trial_a_number")]
