from django.db import models


class Submission(models.Model):
    """A form that was sent lately. Without the form itself, a row says nothing of it."""

    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the form's key.")
    browser = models.CharField(max_length=64, help_text="SHA-256 of the CSRF cookie.")
    answer = models.BinaryField(null=True, help_text="Encrypted. Null while the view runs.")
    changed_at = models.DateTimeField(db_index=True)
