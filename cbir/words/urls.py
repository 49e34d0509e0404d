from django.urls import path

from cbir.words import views

app_name = "words"

_WORDS = "collections/<int:collection_id>/words"

urlpatterns = [
    path(f"{_WORDS}/", views.page, name="page"),
    path(f"{_WORDS}/switch/", views.switch, name="switch"),
    path(f"{_WORDS}/label/", views.label, name="label"),
]
