"""The job that deletes what is in the bin for good, with the files nothing else uses."""

from django.core.files.storage import default_storage
from django.db import transaction

from cbir.jobs import control
from cbir.jobs.models import Job
from cbir.jobs.tasks import enqueue
from cbir.library.bin.deleted_collections import images_with_deleted
from cbir.library.files.renditions import Rendition
from cbir.library.imports.importer import original_path
from cbir.library.models import Collection, Original

JOB_KIND = "emptying"
BATCH_SIZE = 50


def emptying_subject(collection: Collection) -> str:
    return f"bin:{collection.pk}"


@transaction.atomic
def start_emptying(collection: Collection) -> None:
    """Asked for again, it retries what failed."""
    subject = emptying_subject(collection)
    if Collection.binned.filter(pk=collection.pk, being_emptied=False).update(being_emptied=True):
        digests = sorted(set(images_with_deleted(collection).values_list("original", flat=True)))
        items = [(collection.pk, digest) for digest in digests or [""]]
        enqueue(JOB_KIND, subject, items, BATCH_SIZE)
    else:
        control.retry(Job.objects.filter(subject=subject))


def delete_photos(items: list[tuple[int, str]]) -> None:
    """Each item is the collection's id and a file's digest, or "" if it has no photos."""
    doomed = Collection.binned.filter(pk=items[0][0], being_emptied=True)
    digests = {digest for _, digest in items if digest}
    for collection in doomed:
        images_with_deleted(collection).filter(original__in=digests).delete()
    delete_unused(digests)
    with transaction.atomic():
        for collection in doomed.all():
            if not images_with_deleted(collection).exists():
                Job.objects.filter(scope=collection.job_subject).delete()
                collection.delete()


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
