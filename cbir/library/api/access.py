"""The API is for a collection's members, and for admins."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from cbir.library.access import collection_for
from cbir.library.models import Collection, Image, Role

COLLECTION = "/collections/{int:collection_id}"
IMAGE = COLLECTION + "/images/{int:image_id}"


def own_collections(request: HttpRequest) -> QuerySet[Collection]:
    if request.user.is_superuser:
        return Collection.objects.all()
    return Collection.objects.filter(members__user__in=[request.user.pk])


def as_member(request: HttpRequest, collection_id: int, needs: Role) -> Collection:
    get_object_or_404(own_collections(request), pk=collection_id)
    return collection_for(request, collection_id, needs)


def image_for(request: HttpRequest, collection_id: int, image_id: int, needs: Role) -> Image:
    images = as_member(request, collection_id, needs).images
    return get_object_or_404(images.select_related("original"), pk=image_id)
