"""Collections in Django's admin: to look at, with a link to the page that changes each."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from cbir.common.read_only_admin import ReadOnlyAdmin
from cbir.library.access import visible_collections
from cbir.library.models import Collection, FailedFile, Image, Keyword, Member, ObjectBox


class OfCollections(ReadOnlyAdmin):
    """Staff see here only the collections that they can open on the site."""

    collection_field = "collection"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        theirs = {f"{self.collection_field}__in": visible_collections(request)}
        return super().get_queryset(request).filter(**theirs)


def _link(route: str, *ids: int) -> str:
    return format_html('<a href="{}">Open in Lookalike</a>', reverse(route, args=ids))


@admin.register(Collection)
class CollectionAdmin(OfCollections):
    collection_field = "pk"
    list_display = fields = ("name", "created_at", "revision", "page")
    search_fields = ("name",)

    def page(self, collection: Collection) -> str:
        return _link("library:browse", collection.pk)


@admin.register(Member)
class MemberAdmin(OfCollections):
    list_display = fields = ("user", "collection", "role", "page")
    search_fields = ("user__username", "collection__name")

    def page(self, member: Member) -> str:
        return _link("library:members", member.collection_id)


@admin.register(Image)
class ImageAdmin(OfCollections):
    list_display = fields = ("name", "collection", "category", "category_model_labelled", "page")
    search_fields = ("name", "category")

    def page(self, image: Image) -> str:
        return _link("library:photo", image.collection_id, image.pk)


@admin.register(Keyword)
class KeywordAdmin(OfCollections):
    collection_field = "image__collection"
    list_display = fields = ("word", "image", "model_labelled")
    search_fields = ("word", "image__name")


@admin.register(ObjectBox)
class ObjectBoxAdmin(OfCollections):
    collection_field = "image__collection"
    list_display = fields = (
        "label",
        "image",
        "x",
        "y",
        "width",
        "height",
        "task",
        "model_labelled",
    )
    search_fields = ("label", "image__name")


@admin.register(FailedFile)
class FailedFileAdmin(OfCollections):
    list_display = fields = ("name", "collection", "cause", "failed_at")
    search_fields = ("name",)
