from django.urls import path

from cbir.invitations.views import join, panel

app_name = "invitations"

_PANEL = "collections/<int:collection_id>/invitations"

urlpatterns = [
    path(f"{_PANEL}/", panel.panel, name="panel"),
    path(f"{_PANEL}/<int:invitation_id>/withdraw/", panel.withdraw, name="withdraw"),
    # Under accounts/, where a request's body must be small.
    path("accounts/invitation/<str:token>/", join.join, name="join"),
]
