from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cbir.errors import UserError
from cbir.library.access import collection_for
from cbir.library.decoding import UnreadableImage
from cbir.library.models import Collection, Role
from cbir.library.renditions import Rendition
from retrieval import controls, drawing
from retrieval.models import QueryPhoto
from retrieval.search import search
from retrieval.subjects import Subject
from retrieval.uploads import keep_upload, subject_of_upload


def search_image(request: HttpRequest, collection_id: int, image_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    image = get_object_or_404(collection.images.select_related("original"), pk=image_id)
    preview = reverse("library:preview", args=[collection.pk, image.pk])
    return _search_page(request, collection, Subject.of_image(image), preview)


def search_upload(request: HttpRequest, collection_id: int, photo_id: UUID) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    subject = subject_of_upload(_own_photo(request, photo_id))
    preview = reverse("retrieval:photo-preview", args=[photo_id])
    return _search_page(request, collection, subject, preview)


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
    with subject_of_upload(_own_photo(request, photo_id)).opener() as file:
        return HttpResponse(Rendition.PREVIEW.from_file(file), content_type="image/jpeg")


def _own_photo(request: HttpRequest, photo_id: UUID) -> QueryPhoto:
    return get_object_or_404(QueryPhoto, pk=photo_id, owner_id=request.user.pk)


@never_cache
def _search_page(
    request: HttpRequest, collection: Collection, subject: Subject, preview: str
) -> HttpResponse:
    context: dict[str, Any] = {"collection": collection, "subject": subject, "preview": preview}
    try:
        query = controls.query_from(request.GET)
        answer = search(collection, subject, query)
        context |= {
            "answer": answer,
            "overlay": drawing.overlay(answer),
            "tiles": drawing.tiles(answer),
            "caption": controls.caption(answer),
            "more": controls.more_results(query, answer),
        }
    except UserError as error:
        context["error"] = str(error)
    if "HX-Request" in request.headers:
        return render(request, "retrieval/update.html", context)
    return render(
        request, "retrieval/search.html", context | controls.choices(subject, request.GET)
    )
