from django.db import models


class SetupToken(models.Model):
    """The secret in the link that creates the first admin. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)


class SignInAttempt(models.Model):
    """A password that was wrong, or is being checked. Who tried what is kept as keyed hashes."""

    source = models.CharField(max_length=64, db_index=True)
    account = models.CharField(max_length=64)
    made_at = models.DateTimeField(db_index=True)
