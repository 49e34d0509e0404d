import uuid

from django.conf import settings
from django.db import models

from cbir.library.models import LABEL_LENGTH, Collection


class Transfer(models.Model):
    """How an export or an import in the browser is going. Only its owner sees it."""

    class State(models.TextChoices):
        UNDER_WAY = "under way"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Not a cascade: the row must outlive its owner, so that the sweep still deletes the file.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="+")
    file_name = models.CharField(max_length=LABEL_LENGTH, blank=True, help_text="Of an import.")
    name = models.CharField(max_length=LABEL_LENGTH, blank=True)
    trusted = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.UNDER_WAY)
    stage = models.CharField(max_length=30, blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0, help_text="0 if it is not known.")
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def path(self) -> str:
        return f"transfers/{self.id.hex}"

    @property
    def job_subject(self) -> str:
        return f"transfer:{self.id.hex}"
