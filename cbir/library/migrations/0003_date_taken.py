from contextlib import suppress
from datetime import date
from typing import IO, Any

import pi_heif
from django.core.files.storage import default_storage
from django.db import migrations, models
from PIL import ExifTags, Image
from tqdm import tqdm


def read_date(file: IO[bytes]) -> date | None:
    with suppress(Exception), Image.open(file) as image:  # Damaged metadata spoils no photo.
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        stamp = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTimeDigitized]
        return date.fromisoformat(stamp[:10].replace(":", "-"))
    return None


def read_dates(apps: Any, _: Any) -> None:
    pi_heif.register_heif_opener()
    originals = apps.get_model("library", "Original").objects
    for digest, path in tqdm(list(originals.values_list("pk", "file")), "Reading dates", delay=2):
        with suppress(OSError), default_storage.open(path) as file:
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
