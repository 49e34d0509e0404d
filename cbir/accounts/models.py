from django.db import models


class SetupToken(models.Model):
    """The secret in the link that creates the first admin. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)
