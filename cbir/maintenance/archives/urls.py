from django.urls import path

from cbir.maintenance.archives import views

app_name = "transfer"

urlpatterns = [
    path("collections/<int:collection_id>/export/", views.export, name="export"),
    path("collections/import/", views.upload, name="import"),
    path("collections/import/<uuid:transfer_id>/", views.importing, name="importing"),
]
