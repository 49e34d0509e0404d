"""The addresses that routers share. Who may use them is as on the pages for members."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from cbir.library.access import collection_for
from cbir.library.models import Image, Role

COLLECTION = "/collections/{int:collection_id}"
IMAGE = COLLECTION + "/images/{int:image_id}"


def image_for(request: HttpRequest, collection_id: int, image_id: int, needs: Role) -> Image:
    images = collection_for(request, collection_id, needs).images
    return get_object_or_404(images.select_related("original"), pk=image_id)
