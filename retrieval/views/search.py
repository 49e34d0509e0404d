from functools import lru_cache
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cbir.library.access import collection_for
from cbir.library.files.decoder import UnreadableImage
from cbir.library.files.renditions import Rendition
from cbir.library.models import Image, Role
from retrieval.models import QueryPhoto
from retrieval.search.query_image import QueryImage
from retrieval.search.uploads import keep_upload, query_image_of_upload
from retrieval.views.search_page import SearchPage


@never_cache
def search_image(request: HttpRequest, collection_id: int, image_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    image = get_object_or_404(collection.images.select_related("original"), pk=image_id)
    preview = reverse("library:preview", args=[collection.pk, image.pk])
    query_image = _cached_query_image(image, (collection.created_at, collection.revision))
    return SearchPage(request, collection, query_image, preview).respond()


@never_cache
def search_upload(request: HttpRequest, collection_id: int, photo_id: UUID) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    query_image = query_image_of_upload(_own_photo(request, photo_id))
    preview = reverse("retrieval:photo-preview", args=[photo_id])
    return SearchPage(request, collection, query_image, preview).respond()


@require_POST
def upload(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    for file in request.FILES.getlist("photo")[:1]:
        try:
            photo = keep_upload(request.user.pk, file.name or "photo", file)
            return redirect("retrieval:photo", collection.pk, photo.pk)
        except UnreadableImage as cause:
            messages.error(request, f"Cannot read {file.name}: {cause}.")
    return redirect("library:browse", collection.pk)


@never_cache
def upload_preview(request: HttpRequest, photo_id: UUID) -> HttpResponse:
    with query_image_of_upload(_own_photo(request, photo_id)).opener() as file:
        return HttpResponse(Rendition.PREVIEW.from_file(file), content_type="image/jpeg")


def _own_photo(request: HttpRequest, photo_id: UUID) -> QueryPhoto:
    return get_object_or_404(QueryPhoto, pk=photo_id, owner_id=request.user.pk)


@lru_cache(64)
def _cached_query_image(image: Image, state: object) -> QueryImage:
    """Cached, so that a box is encoded once however often its search is refined."""
    return QueryImage.of_image(image)
