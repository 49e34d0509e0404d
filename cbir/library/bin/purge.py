"""Deletes for good the files that nothing uses."""

from django.core.files.storage import default_storage
from django.db import transaction

from cbir.library.files.renditions import Rendition
from cbir.library.imports.importer import original_path
from cbir.library.models import Original


def delete_unused(digests: set[str]) -> None:
    """Those that no image has. Only stored files are deleted, and never a linked one."""
    with transaction.atomic():
        Original.objects.filter(pk__in=digests, images=None).delete()
    with transaction.atomic():
        # Files go after their rows are gone for certain, and under SQLite's write lock, so that
        # an import of the same photo comes wholly before or after.
        kept = Original.objects.filter(pk__in=digests).values_list("pk", flat=True)
        for digest in digests.difference(kept):
            for path in (original_path(digest), *(size.path(digest) for size in Rendition)):
                default_storage.delete(path)
