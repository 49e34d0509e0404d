"""Publishing a collection, and the pages of its photos that a visitor gets."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cbir.library.access import collection_for
from cbir.library.image_filter import images_matching
from cbir.library.models import Collection, Role
from cbir.library.views.collections import PAGE_SIZE


def set_published(collection: Collection, published: bool) -> None:
    collection.published_at = timezone.now() if published else None
    collection.save(update_fields=["published_at"])


@require_POST
def change(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    if (action := request.POST.get("action")) not in ("publish", "withdraw"):
        return HttpResponseBadRequest("Say whether to publish or withdraw.")
    set_published(collection, action == "publish")
    state = "published" if collection.published_at else "private again"
    messages.success(request, f"{collection} is {state}.")
    return redirect("library:manage", collection.pk)


@never_cache
def browse(request: HttpRequest, collection: Collection) -> HttpResponse:
    images = collection.images.order_by("name")
    wanted, images = images_matching(collection, images, request.GET.get("filter", ""))
    page = Paginator(images, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"collection": collection, "filter": wanted, "page": page, "is_visitor": True}
    return render(request, "library/published.html", context)
