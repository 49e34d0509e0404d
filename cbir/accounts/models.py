from django.conf import settings
from django.db import models

TOKEN_NAME_LENGTH = 100


class SetupToken(models.Model):
    """The secret in the link that creates the first admin. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)


class SignInAttempt(models.Model):
    """A password that was wrong, or is being checked. Who tried what is kept as keyed hashes."""

    source = models.CharField(max_length=64, db_index=True)
    account = models.CharField(max_length=64)
    made_at = models.DateTimeField(db_index=True)


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=TOKEN_NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the secret.")
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, help_text="To within an hour.")

    class Meta:
        constraints = [models.UniqueConstraint("user", "name", name="one_token_a_name")]
