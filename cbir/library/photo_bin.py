"""Deleted photos move to a parcel: a collection of their own, which lies in the bin.

Whatever asks a collection for its images then leaves them out, their names are free, and their
labels and gaze stay attached. `emptying.start_emptying` deletes a parcel for good.
"""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cbir.chunking import chunks
from cbir.errors import UserError
from cbir.library.importing import spellings_of
from cbir.library.models import LABEL_LENGTH, Collection, Image, mark_images_changed, parcels
from cbir.wording import count_of


@dataclass(frozen=True)
class Restored:
    photos: int
    renamed: dict[str, str]
    """The new name of each whose own was taken meanwhile."""


@transaction.atomic
def bin_photos(collection: Collection, images: QuerySet[Image]) -> Collection:
    """Returns the parcel."""
    _lock(collection.pk)
    chosen = collection.images.filter(pk__in=images.values("pk"))
    if not (size := chosen.count()):
        raise UserError(f"Those photos are no longer in {collection}.")
    name = f"{count_of(size, 'photo')} from {collection}"[:LABEL_LENGTH]
    parcel = Collection.binned.create(name=name, taken_from=collection, binned_at=timezone.now())
    mark_images_changed(chosen)
    chosen.update(collection=parcel)
    return parcel


@transaction.atomic
def restore_photos(parcel: Collection) -> Restored:
    collection = _lock(parcel.taken_from_id or 0)
    if not parcels().select_for_update().filter(pk=parcel.pk, being_emptied=False).first():
        raise UserError("Those photos are already restored, or being deleted for good.")
    renamed = _make_way(parcel, collection)
    # The index is told once they are back, when nothing else sets them apart.
    image_ids = list(parcel.images.values_list("pk", flat=True))
    parcel.images.update(collection=collection)
    for some in chunks(image_ids):
        mark_images_changed(Image.objects.filter(pk__in=some))
    Collection.binned.filter(pk=parcel.pk).delete()
    return Restored(len(image_ids), renamed)


def _lock(collection_id: int) -> Collection:
    if found := Collection.objects.select_for_update().filter(pk=collection_id).first():
        return found
    raise UserError("The collection has been moved to the bin.")


def _make_way(parcel: Collection, collection: Collection) -> dict[str, str]:
    in_use = set(collection.images.values_list("name", flat=True))
    returning = set(parcel.images.values_list("name", flat=True))
    taken, renamed = in_use | returning, {}
    for name in sorted(in_use & returning):
        renamed[name] = next(free for free in spellings_of(name) if free not in taken)
        taken.add(renamed[name])
        parcel.images.filter(name=name).update(name=renamed[name])
    return renamed
