from django.urls import path

from cbir.regions import estimate_page, views

app_name = "regions"

urlpatterns = [
    path(
        "collections/<int:collection_id>/folders/estimate/", estimate_page.fragment, name="estimate"
    ),
    path("collections/<int:collection_id>/status/", views.status, name="status"),
]
