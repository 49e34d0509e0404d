from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations, models
from tqdm import tqdm

from cbir.library.decoding import UnreadableImage, read_date


def read_dates(apps: Any, _: Any) -> None:
    originals = apps.get_model("library", "Original").objects
    for digest, path in tqdm(list(originals.values_list("pk", "file")), "Reading dates", delay=2):
        with suppress(OSError, UnreadableImage), default_storage.open(path) as file:
            originals.filter(pk=digest).update(taken_on=read_date(file))


class Migration(migrations.Migration):
    dependencies = [("library", "0002_model_labelled")]

    operations = [
        migrations.AddField(
            model_name="original",
            name="taken_on",
            field=models.DateField(help_text="From its EXIF.", null=True),
        ),
        migrations.RunPython(read_dates, migrations.RunPython.noop),
    ]
