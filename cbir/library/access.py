"""Who may see and change a collection."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from cbir.library.models import Collection, Role


def visible_collections(request: HttpRequest) -> QuerySet[Collection]:
    if request.user.is_superuser:
        return Collection.objects.all()
    return Collection.objects.filter(members__user__in=[request.user.pk])


def binned_collections(request: HttpRequest) -> QuerySet[Collection]:
    if request.user.is_superuser:
        return Collection.binned.filter(taken_from=None)
    return Collection.binned.filter(members__user__in=[request.user.pk], members__role=Role.OWNER)


def collection_for(request: HttpRequest, collection_id: int, needs: Role) -> Collection:
    """An outsider gets the same 404 as for a collection that does not exist."""
    collection = get_object_or_404(Collection, pk=collection_id)
    role = collection.role_of(request.user)
    if role is None:
        raise Http404
    if role < needs:
        raise PermissionDenied
    return collection
