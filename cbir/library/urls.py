from django.urls import path

from cbir.library import adding, bin_pages, job_pages, members, naming, publishing, views
from cbir.library.access import with_visitors
from cbir.library.labelling import import_page, labels_page, photo_page, selection
from cbir.library.renditions import Rendition

app_name = "library"

_IMAGE = "collections/<int:collection_id>/images/<int:image_id>"
_browse = with_visitors(views.browse, publishing.browse)
_picture = with_visitors(views.picture, views.picture_in)
_preview = with_visitors(views.preview, views.preview_in)

urlpatterns = [
    path("", views.collections, name="collections"),
    path("collections/new/", naming.create, name="new"),
    path("collections/<int:collection_id>/", _browse, name="browse"),
    path("collections/<int:collection_id>/add/", adding.page, name="add"),
    path("collections/<int:collection_id>/add/file/", adding.receive, name="add-file"),
    path("collections/<int:collection_id>/jobs/", job_pages.of_collection, name="jobs"),
    path("jobs/", job_pages.of_server, name="all-jobs"),
    path("collections/<int:collection_id>/manage/", naming.manage, name="manage"),
    path("collections/<int:collection_id>/publish/", publishing.change, name="publish"),
    path("collections/<int:collection_id>/delete/", bin_pages.delete, name="delete"),
    path("collections/<int:collection_id>/labels/", labels_page.page, name="labels"),
    path("collections/<int:collection_id>/labels/add/", labels_page.add, name="add-labels"),
    path(
        "collections/<int:collection_id>/labels/files/<int:import_id>/",
        import_page.page,
        name="label-import",
    ),
    path("collections/<int:collection_id>/labels.csv", labels_page.download, name="labels-csv"),
    path("collections/<int:collection_id>/selection/", selection.act, name="selection"),
    path(f"{_IMAGE}/labels/", photo_page.page, name="photo"),
    path(f"{_IMAGE}/labels/change/", photo_page.change, name="change-photo"),
    path("bin/", bin_pages.listing, name="bin"),
    path("bin/<int:binned_id>/restore/", bin_pages.restore, name="restore"),
    path("bin/<int:binned_id>/empty/", bin_pages.empty, name="empty"),
    path("collections/<int:collection_id>/members/", members.members, name="members"),
    path(
        "collections/<int:collection_id>/members/<int:member_id>/remove/",
        members.remove,
        name="remove-member",
    ),
    path(f"{_IMAGE}/thumbnail.jpg", _picture, {"size": Rendition.THUMBNAIL}, name="thumbnail"),
    path(f"{_IMAGE}/preview.jpg", _preview, name="preview"),
    path(f"{_IMAGE}/original", views.original, name="original"),
]
