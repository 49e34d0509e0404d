from django.db import models

from cbir.library.models import LABEL_LENGTH, Collection, Image
from gaze.formats.recording import Source


class GazeSession(models.Model):
    """One imported file, which is kept unchanged."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="gaze_sessions")
    name = models.TextField()
    file = models.FileField()
    digest = models.CharField(max_length=64, help_text="SHA-256 of the file.")
    format = models.CharField(max_length=50)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "digest", name="one_session_a_file")]


class Viewing(models.Model):
    """One viewer, image, task and trial."""

    session = models.ForeignKey(GazeSession, models.CASCADE, related_name="viewings")
    image = models.ForeignKey(Image, models.CASCADE, related_name="viewings")
    viewer = models.CharField(max_length=LABEL_LENGTH)
    task = models.CharField(max_length=LABEL_LENGTH, blank=True)
    trial = models.CharField(max_length=LABEL_LENGTH, blank=True)
    source = models.CharField(max_length=20, choices=[(s.value, s.label) for s in Source])
    off_image = models.PositiveIntegerField(help_text="Fixations left out for missing the image.")
    fingerprint = models.CharField(
        max_length=32, help_text="Of its fixations, to notice them in another file."
    )


class Fixation(models.Model):
    """Always on the image, in its upright pixels."""

    viewing = models.ForeignKey(Viewing, models.CASCADE, related_name="fixations")
    position = models.PositiveIntegerField(help_text="Its place in the viewing, from 0.")
    x = models.FloatField()
    y = models.FloatField()
    duration_ms = models.FloatField()
    onset_ms = models.FloatField(null=True)
