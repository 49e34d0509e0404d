"""The bin. A collection in it keeps all that it has, but `Collection.objects` leaves it out."""

from itertools import chain, count

from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone

from cbir.jobs import control
from cbir.jobs.models import Job
from cbir.library.models import LABEL_LENGTH, Collection, Keyword, ObjectBox
from cbir.wording import count_of

IN_THE_BIN = "Its collection was moved to the bin"

listing_contents = Signal()
"""Sent with `collection`. Each receiver returns a phrase for each thing that its app holds."""


def contents_of(collection: Collection) -> list[str]:
    """What emptying would destroy. Gaze comes first: it cannot be gathered again."""
    answers = listing_contents.send(None, collection=collection)
    phrases = [phrase for _, answer in answers for phrase in answer or []]
    photos = count_of(collection.images.count(), "photo")
    labels = {
        "keyword": Keyword.objects.filter(image__collection=collection).count(),
        "object label": ObjectBox.objects.filter(image__collection=collection).count(),
    }
    return [*phrases, photos, *(count_of(n, noun) for noun, n in labels.items() if n)]


@transaction.atomic
def move_to_bin(collection: Collection) -> None:
    Collection.objects.filter(pk=collection.pk).update(binned_at=timezone.now())
    control.suspend(Job.objects.filter(scope=collection.job_subject), IN_THE_BIN)


@transaction.atomic
def restore(collection: Collection) -> str | None:
    """Its name, which is numbered if another has taken it. None once emptying has begun."""
    stem = collection.name[: LABEL_LENGTH - 10]
    names = chain([collection.name], (f"{stem} ({number})" for number in count(2)))
    name = next(name for name in names if not Collection.objects.filter(name=name).exists())
    # In the bin, it may have missed changes to files that it shares with other collections.
    row = Collection.binned.filter(pk=collection.pk, being_emptied=False)
    if not row.update(binned_at=None, name=name, revision=F("revision") + 1):
        return None
    control.retry(Job.objects.filter(scope=collection.job_subject), IN_THE_BIN)
    return name
