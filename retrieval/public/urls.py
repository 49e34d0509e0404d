from django.urls import path

from retrieval.public import views

app_name = "visiting"

# Under a path of their own, so that the server can refuse a large upload at its headers.
urlpatterns = [
    path("visit/<int:collection_id>/upload/", views.upload, name="upload"),
    path("visit/<int:collection_id>/<uuid:photo_id>/", views.search_photo, name="photo"),
    path("visit/<int:collection_id>/<uuid:photo_id>/preview.jpg", views.preview, name="preview"),
]
