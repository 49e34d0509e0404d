import hashlib
from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations, models
from tqdm import tqdm


def checksums_in(folder: str) -> dict[str, str]:
    checksums = {}
    for name in sorted(default_storage.listdir(folder)[1]) if folder else []:
        with default_storage.open(f"{folder}/{name}") as file:
            checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def record_checksums(apps: Any, _: Any) -> None:
    """The digest taken on import holds for the main file, unless erasing a viewer rewrote it."""
    erasures = apps.get_model("jobs", "Job").objects.filter(kind="gaze-erasing")
    rewritten = set(erasures.values_list("subject", flat=True))
    sessions = apps.get_model("gaze", "GazeSession").objects.exclude(format="Pointer study")
    for session in tqdm(list(sessions), "Reading gaze files", delay=2):
        with suppress(OSError):
            session.checksums = checksums_in(session.folder)
        name = session.name.rpartition("/")[2]
        if f"gaze-session:{session.pk}" not in rewritten or name not in session.checksums:
            session.checksums[name] = session.digest
        session.save(update_fields=["checksums"])


class Migration(migrations.Migration):
    dependencies = [("gaze", "0001_initial"), ("jobs", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="gazesession",
            name="checksums",
            field=models.JSONField(default=dict, help_text="SHA-256 of each file in its folder."),
        ),
        migrations.RunPython(record_checksums, migrations.RunPython.noop),
    ]
