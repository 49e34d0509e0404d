from django.db import models


class PendingFolder(models.Model):
    """A stored folder that is being written or deleted. It goes unless a session or draft has it.

    Having no row is not proof enough: the files may belong to another database.
    """

    folder = models.CharField(max_length=100)
    lock = models.PositiveIntegerField(null=True, help_text="Held for as long as its writer lives.")
