from django.urls import path

from gaze import views

app_name = "gaze"

urlpatterns = [
    path("collections/<int:collection_id>/gaze/", views.sessions, name="sessions"),
    path(
        "collections/<int:collection_id>/gaze/<int:session_id>/delete/", views.delete, name="delete"
    ),
]
