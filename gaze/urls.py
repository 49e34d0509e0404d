from django.urls import path

from gaze.pages import coverage, mappings, sessions, uploads

app_name = "gaze"

_GAZE = "collections/<int:collection_id>/gaze"

urlpatterns = [
    path(f"{_GAZE}/", sessions.listing, name="sessions"),
    path(f"{_GAZE}/coverage/", coverage.coverage, name="coverage"),
    path(f"{_GAZE}/upload/", uploads.upload, name="upload"),
    path(f"{_GAZE}/upload/<uuid:draft_id>/", uploads.review, name="review"),
    path(f"{_GAZE}/mappings/", mappings.listing, name="mappings"),
    path(f"{_GAZE}/<int:session_id>/", sessions.detail, name="session"),
    path(f"{_GAZE}/<int:session_id>/change/", sessions.change, name="change"),
    path(f"{_GAZE}/<int:session_id>/delete/", sessions.confirm_deleting, name="delete"),
    path(f"{_GAZE}/<int:session_id>/erase/", sessions.confirm_erasing, name="erase"),
    path(f"{_GAZE}/<int:session_id>/original/<int:number>/", sessions.original, name="original"),
]
