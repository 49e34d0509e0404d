from django.urls import path

from cbir.library.access import with_visitors
from retrieval.page import glances, history, views, words
from retrieval.visiting import views as visiting

app_name = "retrieval"

urlpatterns = [
    path(
        "collections/<int:collection_id>/search/<int:image_id>/",
        with_visitors(views.search_image, visiting.search_image),
        name="image",
    ),
    path(
        "collections/<int:collection_id>/search/words/",
        with_visitors(words.for_member, visiting.search_words),
        name="words",
    ),
    path("collections/<int:collection_id>/search/upload/", views.upload, name="upload"),
    path(
        "collections/<int:collection_id>/search/<uuid:photo_id>/", views.search_upload, name="photo"
    ),
    path("collections/<int:collection_id>/search/history/", history.history, name="history"),
    path("collections/<int:collection_id>/search/glances/", glances.weigh, name="glances"),
    path("query-photos/<uuid:photo_id>.jpg", views.upload_preview, name="photo-preview"),
]
