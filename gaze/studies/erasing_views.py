"""The page that asks before a study is deleted."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from cbir.library.access import collection_for
from cbir.library.models import Role
from gaze.studies.erasing import what_goes_with


@never_cache
def confirm_deleting(request: HttpRequest, collection_id: int, study_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    study = get_object_or_404(collection.studies, pk=study_id)
    context = {
        "collection": collection,
        "name": study.name,
        "contents": what_goes_with(study),
        "change": reverse("studies:change", args=[collection_id, study_id]),
        "back": reverse("studies:study", args=[collection_id, study_id]),
    }
    return render(request, "gaze/confirm_erasure.html", context)
