from django.urls import path

from cbir.folders.views import folders, relink

app_name = "folders"

_FOLDERS = "collections/<int:collection_id>/folders"

urlpatterns = [
    path(f"{_FOLDERS}/", folders.choose, name="choose"),
    path(f"{_FOLDERS}/start/", folders.start, name="start"),
    path(f"{_FOLDERS}/<int:folder_id>/", folders.folder, name="folder"),
    path(
        "collections/<int:collection_id>/images/<int:image_id>/relink/",
        relink.page,
        name="relink",
    ),
]
