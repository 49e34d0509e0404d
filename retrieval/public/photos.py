"""The photos that visitors search with, within bounds on size, number and age."""

import io
from datetime import timedelta
from typing import IO

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from cbir.library.files.decoder import UnreadableImage, read_encoding
from cbir.library.files.renditions import Rendition
from cbir.library.models import LABEL_LENGTH, Collection
from cbir.library.names import relative_name
from retrieval.public.models import VisitorPhoto

MAX_BYTES = settings.MAX_REQUEST_BYTES_BY_PATH["visit/"]
MAX_MEGAPIXELS = 50
MAX_MEGAPIXELS_BY_FORMAT = {"WEBP": 13, "AVIF": 13, "TIFF": 13, "HEIF": 25, "progressive JPEG": 25}
"""These take up to 16 bytes a pixel to decode, however small the file is."""
MAX_KEPT = 100
KEPT_FOR = timedelta(hours=1)


def keep_photo(collection: Collection, name: str, file: IO[bytes]) -> VisitorPhoto:
    """The oldest makes way, so strangers cannot fill the disk."""
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise UnreadableImage(f"it is over {MAX_BYTES // 2**20} MB; save a smaller copy")
    kind, pixels = read_encoding(file)
    if pixels > (limit := MAX_MEGAPIXELS_BY_FORMAT.get(kind, MAX_MEGAPIXELS)) * 10**6:
        raise UnreadableImage(f"it has over {limit} megapixels; save a smaller copy")
    photo = VisitorPhoto.objects.create(
        collection=collection,
        name=relative_name(name)[:LABEL_LENGTH],
        jpeg=Rendition.PREVIEW.from_file(file),
    )
    newest_first = VisitorPhoto.objects.order_by("-created_at").values_list("pk", flat=True)
    VisitorPhoto.objects.filter(pk__in=list(newest_first[MAX_KEPT:])).delete()
    return photo


def kept_photos() -> QuerySet[VisitorPhoto]:
    return VisitorPhoto.objects.filter(created_at__gte=timezone.now() - KEPT_FOR)


def delete_old_photos() -> None:
    old = VisitorPhoto.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    if old.exists():
        old.delete()
