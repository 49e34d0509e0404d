"""Deleting photos, which go through the bin with their labels and gaze."""

from datetime import datetime

from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from cbir.api.errors import Refusal
from cbir.api.paging import Page, Paging, page_of
from cbir.api.schemas import Id, RequestBody
from cbir.lib.errors import UserError
from cbir.lib.wording import some_of
from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION
from cbir.library.bin import deleted_images
from cbir.library.jobs import start_emptying
from cbir.library.models import Collection, Image, Role, deletions

router = Router(tags=["Photos"])

DELETION = COLLECTION + "/bin/{int:parcel_id}"


class Selection(RequestBody):
    image_ids: list[Id] = Field(min_length=1, max_length=10_000)

    def images_in(self, collection: Collection) -> QuerySet[Image]:
        images = collection.images.filter(pk__in=self.image_ids)
        if unknown := sorted(set(self.image_ids).difference(images.values_list("pk", flat=True))):
            raise UserError(f"{collection} has no photo with id {some_of([*map(str, unknown)])}.")
        return images


class Deletion(BaseModel):
    """Photos that were deleted together."""

    id: int
    photos: int
    binned_at: datetime
    being_emptied: bool


@router.post(COLLECTION + "/bin", response={201: Deletion})
def bin_photos(request: HttpRequest, collection_id: int, body: Selection) -> Deletion:
    """For editors. The photos leave the collection with their labels and gaze, until restored."""
    collection = collection_for(request, collection_id, Role.EDITOR)
    deletion = deleted_images.bin_photos(collection, body.images_in(collection))
    return Deletion.model_validate(vars(deletion) | {"photos": deletion.images.count()})


@router.get(COLLECTION + "/bin", response=Page[Deletion])
def list_binned_photos(
    request: HttpRequest, collection_id: int, paging: Query[Paging]
) -> Page[Deletion]:
    """For editors."""
    own = _deletions(request, collection_id, Role.EDITOR).annotate(photos=Count("images"))
    listed = own.order_by("-pk").values(*Deletion.model_fields)
    return page_of(request, listed, paging, lambda rows: map(Deletion.model_validate, rows))


@router.post(DELETION + "/restore", response=deleted_images.Restored)
def restore_photos(
    request: HttpRequest, collection_id: int, parcel_id: int
) -> deleted_images.Restored:
    """For editors. `renamed` has those whose name was taken meanwhile."""
    deletion = get_object_or_404(_deletions(request, collection_id, Role.EDITOR), pk=parcel_id)
    if deletion.being_emptied:
        raise Refusal(409, "Those photos are already being deleted for good.")
    return deleted_images.restore_photos(deletion)


@router.delete(DELETION, response={202: None})
def delete_photos_for_good(request: HttpRequest, collection_id: int, parcel_id: int) -> None:
    """For owners. Their labels and gaze go too."""
    start_emptying(get_object_or_404(_deletions(request, collection_id, Role.OWNER), pk=parcel_id))


def _deletions(request: HttpRequest, collection_id: int, needs: Role) -> QuerySet[Collection]:
    return deletions().filter(taken_from=collection_for(request, collection_id, needs))
