from django.urls import path

from gaze.studies import editor_views, erasing_views, participant_views

app_name = "studies"

_STUDIES = "collections/<int:collection_id>/studies"
_LINK = "study/<slug:token>"

urlpatterns = [
    path(f"{_STUDIES}/", editor_views.listing, name="studies"),
    path(f"{_STUDIES}/new/", editor_views.create, name="new"),
    path(f"{_STUDIES}/<int:study_id>/", editor_views.detail, name="study"),
    path(f"{_STUDIES}/<int:study_id>/change/", editor_views.change, name="change"),
    path(f"{_STUDIES}/<int:study_id>/delete/", erasing_views.confirm_deleting, name="delete"),
    path(f"{_STUDIES}/<int:study_id>/points.csv", editor_views.points, name="points"),
    path(f"{_STUDIES}/<int:study_id>/traces.csv", editor_views.traces, name="traces"),
    path(f"{_LINK}/", participant_views.take_part, name="take-part"),
    path(f"{_LINK}/<int:number>/", participant_views.submit, name="submit"),
    path(f"{_LINK}/<int:number>/photo.jpg", participant_views.picture, name="picture"),
    path(f"{_LINK}/leave/", participant_views.leave, name="leave"),
]
