from django.conf import settings
from django.db import models

from cbir.library.models import Collection, Role


class Invitation(models.Model):
    """A link that has not been used. Only the hash of its secret is kept."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    note = models.CharField(max_length=100, blank=True, help_text="Whom it is for. Owners see it.")
    digest = models.CharField(max_length=64, unique=True)
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
