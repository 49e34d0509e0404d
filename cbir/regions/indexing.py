"""The job that describes a collection's images."""

import hashlib

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from cbir.jobs import control
from cbir.jobs.models import CRASHED, Batch, Job, State, unfinished_jobs
from cbir.jobs.tasks import enqueue
from cbir.library.files.decoder import UnreadableImage, decode
from cbir.library.files.renditions import Rendition, store_thumbnail
from cbir.library.imports.importer import reject_original
from cbir.library.models import Collection, Image, Original, mark_images_changed
from cbir.regions.descriptions import WORKING_PIXELS, describe
from cbir.regions.encoder_store import encoder_is_ready
from cbir.regions.models import Description, Descriptor

JOB_KIND = "indexing"
BATCH_SIZE = 8


def available_descriptors() -> list[Descriptor]:
    """Of those that every photo gets."""
    return [Descriptor.HISTOGRAMS, *[Descriptor.LEARNED] * encoder_is_ready()]


@transaction.atomic
def queue_indexing(
    collection: Collection, *, retry_failed: bool = False, resume: bool = True
) -> list[Job]:
    """Queue what is neither described nor queued. Returns the collection's unfinished jobs.

    Without `resume`, what someone cancelled stays undone.
    """
    if resume:
        _batches(collection).filter(state=State.CANCELLED).delete()
    if retry_failed:
        control.retry(Job.objects.filter(kind=JOB_KIND, subject=collection.job_subject), CRASHED)
        _batches(collection).filter(state=State.FAILED).delete()
    taken = _batches(collection).exclude(state=State.DONE)
    skip = {digest for items in taken.values_list("items", flat=True) for digest in items}
    lacking = _lacking(collection).order_by("name").values_list("original", flat=True)
    if digests := [digest for digest in dict.fromkeys(lacking) if digest not in skip]:
        enqueue(JOB_KIND, collection.job_subject, digests, BATCH_SIZE, collection.job_subject)
    return unfinished_jobs(collection.job_subject)


def stuck_images(collection: Collection) -> list[tuple[str, str]]:
    """The name and cause of each image whose indexing failed at every attempt."""
    causes = failure_causes(collection)
    if not causes:
        return []
    lacking = _lacking(collection).order_by("name").values_list("name", "original")
    return [(name, causes[digest]) for name, digest in lacking if digest in causes]


def count_lacking(collection: Collection) -> int:
    return _lacking(collection).count()


def count_cancelled(collection: Collection) -> int:
    """Images that are not indexed because someone cancelled their job."""
    cancelled = _batches(collection).filter(state=State.CANCELLED).values_list("items", flat=True)
    digests = {digest for items in cancelled for digest in items}
    lacking = _lacking(collection).values_list("original", flat=True)
    return sum(digest in digests for digest in lacking) if digests else 0


def index_originals(digests: list[str]) -> None:
    for original in Original.objects.filter(pk__in=digests):
        index_original(original)


def _has_changed(original: Original) -> bool:
    with original.open() as file:
        return hashlib.sha256(file.read()).hexdigest() != original.digest


def index_original(original: Original) -> None:
    described = set(original.descriptions.values_list("descriptor", flat=True))
    missing = [descriptor for descriptor in available_descriptors() if descriptor not in described]
    if not missing:
        return
    try:
        with original.open() as file:
            pixels = decode(file, WORKING_PIXELS)
    except UnreadableImage as error:
        # It was sound once, or may have been, and can have gaze and labels by now.
        if described or _has_changed(original):
            raise
        reject_original(original, str(error))
        return
    descriptions = [describe(pixels, descriptor) for descriptor in missing]
    for description in descriptions:
        description.original = original
    store_thumbnail(original, pixels)  # A bucket is too slow to keep other writers waiting for.
    with transaction.atomic():
        if not Original.objects.filter(pk=original.pk).exists():
            # The bin was emptied meanwhile, and no thumbnail may be left behind.
            default_storage.delete(Rendition.THUMBNAIL.path(original.pk))
            return
        Description.objects.bulk_create(descriptions, ignore_conflicts=True)
        mark_images_changed(original.images.all())


def has_description(descriptor: Descriptor) -> Exists:
    return Exists(Description.objects.filter(original=OuterRef("original"), descriptor=descriptor))


def _lacking(collection: Collection) -> QuerySet[Image]:
    return collection.images.exclude(Q(*map(has_description, available_descriptors())))


def failure_causes(collection: Collection) -> dict[str, str]:
    """By digest."""
    failed = _batches(collection).filter(state=State.FAILED)
    return {batch.items[0]: batch.error for batch in failed}


def _batches(collection: Collection) -> QuerySet[Batch]:
    return Batch.objects.filter(job__kind=JOB_KIND, job__subject=collection.job_subject)
