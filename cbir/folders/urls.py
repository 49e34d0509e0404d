from django.urls import path

from cbir.folders import pages, relink_page

app_name = "folders"

_FOLDERS = "collections/<int:collection_id>/folders"

urlpatterns = [
    path(f"{_FOLDERS}/", pages.choose, name="choose"),
    path(f"{_FOLDERS}/start/", pages.start, name="start"),
    path(f"{_FOLDERS}/<int:folder_id>/", pages.folder, name="folder"),
    path(
        "collections/<int:collection_id>/images/<int:image_id>/relink/",
        relink_page.page,
        name="relink",
    ),
]
