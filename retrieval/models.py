import uuid

from django.conf import settings
from django.db import models


class QueryPhoto(models.Model):
    """A photo that someone searched with. It joins no collection, and only they can see it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Not a cascade: the row must outlive its owner, so that the sweep still deletes the file.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    name = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def path(self) -> str:
        return f"queries/{self.id.hex}"
