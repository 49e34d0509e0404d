"""Thumbnails and previews."""

from collections.abc import Collection, Iterator
from functools import partial

from django.core.files.storage import default_storage
from tqdm import tqdm

from cbir.library.files.decoder import UnreadableImage, decode
from cbir.library.files.renditions import Rendition, open_rendition
from cbir.library.models import Original
from cbir.maintenance.doctor.findings import Finding, names_of


def faults_of_renditions(lost: Collection[str]) -> Iterator[Finding]:
    in_use = Original.objects.filter(images__isnull=False).distinct().order_by("pk")
    for original in tqdm(list(in_use), "Thumbnails", unit="photo", mininterval=1):
        for rendition in Rendition if original.pk not in lost else []:
            mend = partial(_render_again, original, rendition)
            try:
                with default_storage.open(rendition.path(original.pk)) as file:
                    decode(file, enough_pixels=1)
            except FileNotFoundError:
                if rendition is Rendition.THUMBNAIL:
                    what = f"The thumbnail of {names_of(original.pk)} is not made yet."
                    yield Finding(what, mend, is_fault=False)
            except (OSError, UnreadableImage):
                what = f"The {rendition.name.lower()} of {names_of(original.pk)} is damaged."
                yield Finding(what, mend)


def _render_again(original: Original, rendition: Rendition) -> None:
    default_storage.delete(rendition.path(original.pk))
    open_rendition(original, rendition).close()
