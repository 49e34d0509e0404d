"""The jobs that give photos their vectors for words, in the collections that ask for them."""

from django.db import transaction
from django.db.models import QuerySet

from cbir.jobs import control
from cbir.jobs.models import STOPPED_SHORT, Batch, Job, State, unfinished_jobs
from cbir.jobs.runner import run_until_done
from cbir.jobs.tasks import enqueue
from cbir.library.files.decoder import decode
from cbir.library.models import Collection, Image, Original, mark_images_changed
from cbir.regions.descriptions import WORKING_PIXELS, describe_for_text
from cbir.regions.encoder_store import ModelUnavailable
from cbir.regions.features.packing import unpack_mask
from cbir.regions.indexing import has_description
from cbir.regions.models import Descriptor, TextSearch
from cbir.regions.text_model import prepare_text_model, text_model_is_ready

JOB_KIND = "text-indexing"
FETCH_KIND = "text-model"
BATCH_SIZE = 8


def text_is_on(collection: Collection) -> bool:
    return TextSearch.objects.filter(collection=collection).exists()


def failed_digests(collection: Collection) -> set[str]:
    return _digests(_batches(collection).filter(state=State.FAILED))


def text_subject(collection: Collection) -> str:
    return f"text:{collection.pk}"


def text_problem(collection: Collection) -> str:
    """Why some of the work stopped short, if it did."""
    stopped = Batch.objects.filter(STOPPED_SHORT, job__subject=text_subject(collection)).first()
    return stopped.error if stopped else ""


@transaction.atomic
def queue_text(collection: Collection, *, retry: bool = False) -> list[Job]:
    """Queue what is neither described nor queued. Returns the unfinished jobs."""
    subject = text_subject(collection)
    if not TextSearch.objects.select_for_update().filter(collection=collection).first():
        return []
    batches = Batch.objects.filter(job__subject=subject)
    if retry:
        batches.filter(state__in=[State.FAILED, State.CANCELLED]).delete()
    fetching = batches.filter(job__kind=FETCH_KIND).exclude(state=State.DONE)
    skip = _digests(_batches(collection).exclude(state=State.DONE))
    lacking = lacking_text(collection).order_by("name").values_list("original", flat=True)
    items = [(collection.pk, digest) for digest in dict.fromkeys(lacking) if digest not in skip]
    if text_model_is_ready():
        fetching.filter(STOPPED_SHORT).delete()
        if items:
            enqueue(JOB_KIND, subject, items, BATCH_SIZE, collection.job_subject)
    elif items and not fetching.exists():
        # A job of its own, so that one worker waits for the download and the others are free.
        enqueue(FETCH_KIND, subject, [collection.pk], 1, collection.job_subject)
    return unfinished_jobs(subject)


def see_text_through(collection: Collection) -> None:
    """For a command: do what is left, with progress, if the collection is searched with words."""
    if text_is_on(collection) and lacking_text(collection).exists():
        prepare_text_model()
        jobs = queue_text(collection, retry=True)
        while jobs:
            run_until_done(jobs, "Indexing for words", "image")
            jobs = queue_text(collection)


def fetch_model(collection_ids: list[int]) -> None:
    for collection in Collection.objects.filter(pk__in=collection_ids, text_search__isnull=False):
        prepare_text_model()
        queue_text(collection)


def describe_originals(items: list[tuple[int, str]]) -> None:
    """Each item is the collection's id and a file's digest."""
    for collection in Collection.objects.filter(pk=items[0][0], text_search__isnull=False):
        try:
            prepare_text_model()
        except ModelUnavailable as problem:  # Or a dead network would be tried for every photo.
            control.suspend(Job.objects.filter(subject=text_subject(collection)), str(problem))
            return
        for original in Original.objects.filter(pk__in=[digest for _, digest in items]):
            if not original.descriptions.filter(descriptor=Descriptor.TEXT).exists():
                describe_original(original)


def describe_original(original: Original) -> None:
    """It replaces any vectors for words that the file has."""
    learned = original.descriptions.filter(descriptor=Descriptor.LEARNED).first()
    if learned is None:
        return
    with original.open() as file:
        made = describe_for_text(decode(file, WORKING_PIXELS), unpack_mask(bytes(learned.mask)))
    with transaction.atomic():
        if Original.objects.filter(pk=original.pk).exists():
            original.descriptions.update_or_create(
                descriptor=Descriptor.TEXT, defaults={"mask": made.mask, "vectors": made.vectors}
            )
            mark_images_changed(original.images.all())


def lacking_text(collection: Collection) -> QuerySet[Image]:
    return collection.images.filter(
        has_description(Descriptor.LEARNED), ~has_description(Descriptor.TEXT)
    )


def _batches(collection: Collection) -> QuerySet[Batch]:
    return Batch.objects.filter(job__kind=JOB_KIND, job__subject=text_subject(collection))


def _digests(batches: QuerySet[Batch]) -> set[str]:
    return {digest for items in batches.values_list("items", flat=True) for _, digest in items}
