from django.urls import path

from gaze.studies.views import editor, participant

app_name = "studies"

_STUDIES = "collections/<int:collection_id>/studies"
_LINK = "study/<slug:token>"

urlpatterns = [
    path(f"{_STUDIES}/", editor.listing, name="studies"),
    path(f"{_STUDIES}/new/", editor.create, name="new"),
    path(f"{_STUDIES}/<int:study_id>/", editor.detail, name="study"),
    path(f"{_STUDIES}/<int:study_id>/change/", editor.change, name="change"),
    path(f"{_STUDIES}/<int:study_id>/delete/", editor.confirm_deleting, name="delete"),
    path(f"{_STUDIES}/<int:study_id>/points.csv", editor.points, name="points"),
    path(f"{_STUDIES}/<int:study_id>/traces.csv", editor.traces, name="traces"),
    path(f"{_LINK}/", participant.take_part, name="take-part"),
    path(f"{_LINK}/<int:number>/", participant.submit, name="submit"),
    path(f"{_LINK}/<int:number>/photo.jpg", participant.picture, name="picture"),
    path(f"{_LINK}/leave/", participant.leave, name="leave"),
]
