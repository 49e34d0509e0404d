"""Deleting photos, which go through the bin with their labels and gaze."""

from datetime import datetime

from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from cbir.api.errors import Refusal
from cbir.api.paging import Page, Paging, page_of
from cbir.api.reading import Given, Id
from cbir.errors import UserError
from cbir.library import photo_bin
from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION
from cbir.library.emptying import start_emptying
from cbir.library.models import Collection, Image, Role, parcels
from cbir.wording import some_of

router = Router(tags=["Photos"])

PARCEL = COLLECTION + "/bin/{int:parcel_id}"


class Selection(Given):
    image_ids: list[Id] = Field(min_length=1, max_length=10_000)

    def images_in(self, collection: Collection) -> QuerySet[Image]:
        images = collection.images.filter(pk__in=self.image_ids)
        if unknown := sorted(set(self.image_ids).difference(images.values_list("pk", flat=True))):
            raise UserError(f"{collection} has no photo with id {some_of([*map(str, unknown)])}.")
        return images


class Parcel(BaseModel):
    """Photos that were deleted together."""

    id: int
    photos: int
    binned_at: datetime
    being_emptied: bool


@router.post(COLLECTION + "/bin", response={201: Parcel})
def bin_photos(request: HttpRequest, collection_id: int, body: Selection) -> Parcel:
    """For editors. The photos leave the collection with their labels and gaze, until restored."""
    collection = collection_for(request, collection_id, Role.EDITOR)
    parcel = photo_bin.bin_photos(collection, body.images_in(collection))
    return Parcel.model_validate(vars(parcel) | {"photos": parcel.images.count()})


@router.get(COLLECTION + "/bin", response=Page[Parcel])
def list_binned_photos(
    request: HttpRequest, collection_id: int, paging: Query[Paging]
) -> Page[Parcel]:
    """For editors."""
    own = _parcels(request, collection_id, Role.EDITOR).annotate(photos=Count("images"))
    listed = own.order_by("-pk").values(*Parcel.model_fields)
    return page_of(request, listed, paging, lambda rows: map(Parcel.model_validate, rows))


@router.post(PARCEL + "/restore", response=photo_bin.Restored)
def restore_photos(request: HttpRequest, collection_id: int, parcel_id: int) -> photo_bin.Restored:
    """For editors. `renamed` has those whose name was taken meanwhile."""
    parcel = get_object_or_404(_parcels(request, collection_id, Role.EDITOR), pk=parcel_id)
    if parcel.being_emptied:
        raise Refusal(409, "Those photos are already being deleted for good.")
    return photo_bin.restore_photos(parcel)


@router.delete(PARCEL, response={202: None})
def delete_photos_for_good(request: HttpRequest, collection_id: int, parcel_id: int) -> None:
    """For owners. Their labels and gaze go too."""
    start_emptying(get_object_or_404(_parcels(request, collection_id, Role.OWNER), pk=parcel_id))


def _parcels(request: HttpRequest, collection_id: int, needs: Role) -> QuerySet[Collection]:
    return parcels().filter(taken_from=collection_for(request, collection_id, needs))
