import uuid

from django.db import models

from cbir.library.models import LABEL_LENGTH, Collection


class VisitorPhoto(models.Model):
    """A small copy of a photo that a visitor searched with. The file itself is not kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="+")
    name = models.CharField(max_length=LABEL_LENGTH)
    jpeg = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
