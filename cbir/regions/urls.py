from django.urls import path

from cbir.regions.views import estimate, status

app_name = "regions"

urlpatterns = [
    path("collections/<int:collection_id>/folders/estimate/", estimate.fragment, name="estimate"),
    path("collections/<int:collection_id>/status/", status.status, name="status"),
]
