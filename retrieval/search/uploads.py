"""Keeps a photo that was dropped on the page for a day, so that its search can be refined."""

from datetime import timedelta
from functools import lru_cache, partial
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from cbir.library.files.decoder import decode
from cbir.library.names import clean_name
from retrieval.models import QueryPhoto
from retrieval.search.query_image import QueryImage

KEPT_FOR = timedelta(days=1)


def keep_upload(owner_id: int | None, name: str, file: IO[bytes]) -> QueryPhoto:
    decode(file, enough_pixels=1)  # Refuse a damaged file now, while the user can pick another.
    photo = QueryPhoto.objects.create(owner_id=owner_id, name=clean_name(name))
    default_storage.save(photo.path, File(file))
    return photo


@lru_cache(32)
def query_image_of_upload(photo: QueryPhoto) -> QueryImage:
    """Cached, because a query image remembers its regions: the photo is encoded once."""
    return QueryImage.of_file(photo.name, partial(default_storage.open, photo.path))


def delete_old_uploads() -> None:
    for photo in QueryPhoto.objects.filter(created_at__lt=timezone.now() - KEPT_FOR):
        default_storage.delete(photo.path)
        photo.delete()
