from django.db import models

from cbir.library.models import Collection, Image
from gaze.analysis.prediction import Check


class Predictor(models.Model):
    """What a collection's attention taught. One that failed its check is kept, and not used."""

    collection = models.OneToOneField(Collection, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, help_text="Of the viewings that it learned from.")
    descriptor = models.CharField(max_length=30, help_text="Names the vectors that it weighs.")
    source = models.CharField(max_length=20)
    images = models.PositiveIntegerField()
    viewers = models.JSONField(help_text="It is deleted when any of them is.")
    weights = models.JSONField()
    check_json = models.JSONField()

    @property
    def held_out(self) -> Check:
        return Check(**self.check_json)


class Patches(models.Model):
    """A training image's patch vectors, kept so that learning again encodes nothing."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    descriptor = models.CharField(max_length=30)
    vectors = models.BinaryField(help_text="int8, row by row on the grid of the learned mask.")

    class Meta:
        constraints = [models.UniqueConstraint("image", "descriptor", name="patches_once")]
