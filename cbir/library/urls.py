from django.urls import path

from cbir.library.access import with_visitors
from cbir.library.files.renditions import Rendition
from cbir.library.views import (
    bin,
    collections,
    image_labels,
    jobs,
    label_imports,
    labels,
    manage,
    members,
    public,
    selection,
    upload,
)

app_name = "library"

_IMAGE = "collections/<int:collection_id>/images/<int:image_id>"
_browse = with_visitors(collections.browse, public.browse)
_picture = with_visitors(collections.picture, collections.picture_in)
_preview = with_visitors(collections.preview, collections.preview_in)

urlpatterns = [
    path("", collections.collections, name="collections"),
    path("collections/new/", manage.create, name="new"),
    path("collections/<int:collection_id>/", _browse, name="browse"),
    path("collections/<int:collection_id>/add/", upload.page, name="add"),
    path("collections/<int:collection_id>/add/file/", upload.receive, name="add-file"),
    path("collections/<int:collection_id>/jobs/", jobs.of_collection, name="jobs"),
    path("jobs/", jobs.of_server, name="all-jobs"),
    path("collections/<int:collection_id>/manage/", manage.manage, name="manage"),
    path("collections/<int:collection_id>/publish/", public.change, name="publish"),
    path("collections/<int:collection_id>/delete/", bin.delete, name="delete"),
    path("collections/<int:collection_id>/labels/", labels.page, name="labels"),
    path("collections/<int:collection_id>/labels/add/", labels.add, name="add-labels"),
    path(
        "collections/<int:collection_id>/labels/files/<int:import_id>/",
        label_imports.page,
        name="label-import",
    ),
    path("collections/<int:collection_id>/labels.csv", labels.download, name="labels-csv"),
    path("collections/<int:collection_id>/selection/", selection.act, name="selection"),
    path(f"{_IMAGE}/labels/", image_labels.page, name="photo"),
    path(f"{_IMAGE}/labels/change/", image_labels.change, name="change-photo"),
    path("bin/", bin.listing, name="bin"),
    path("bin/<int:binned_id>/restore/", bin.restore, name="restore"),
    path("bin/<int:binned_id>/empty/", bin.empty, name="empty"),
    path("collections/<int:collection_id>/members/", members.members, name="members"),
    path(
        "collections/<int:collection_id>/members/<int:member_id>/remove/",
        members.remove,
        name="remove-member",
    ),
    path(f"{_IMAGE}/thumbnail.jpg", _picture, {"size": Rendition.THUMBNAIL}, name="thumbnail"),
    path(f"{_IMAGE}/preview.jpg", _preview, name="preview"),
    path(f"{_IMAGE}/original", collections.original, name="original"),
]
