from django.urls import path

from gaze.looking import views

app_name = "looking"

_GAZE = "collections/<int:collection_id>/images/<int:image_id>/gaze/"

urlpatterns = [
    path(_GAZE, views.page, name="image"),
    path(f"{_GAZE}measures.csv", views.measures_csv, name="measures"),
    path(f"{_GAZE}fixations.csv", views.fixations_csv, name="fixations"),
]
