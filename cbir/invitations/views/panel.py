"""The part of the Members tab where owners make and withdraw invitations."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cbir.invitations.links import invite, is_open
from cbir.lib.wording import count_of
from cbir.library.access import collection_for
from cbir.library.models import Role

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class InvitationForm(forms.Form):
    prefix = "invite"  # The page's other form has a role too.

    note = forms.CharField(label="For whom (optional)", max_length=100, required=False)
    role = forms.TypedChoiceField(label="Joins as", choices=Role.choices, coerce=int)
    days = forms.TypedChoiceField(
        label="Expires in",
        choices=[(days, count_of(days, "day")) for days in (1, 7, 30)],
        coerce=int,
        initial=7,
    )


@never_cache
def panel(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    form = InvitationForm(request.POST if request.method == "POST" else None)
    link = None
    if form.is_valid():
        token = invite(collection, cast(User, request.user), **form.cleaned_data)
        link = request.build_absolute_uri(reverse("invitations:join", args=[token]))
        form = InvitationForm()
    invitations = collection.invitations.select_related("made_by").order_by("-pk")
    context = {
        "collection": collection,
        "invitations": list(filter(is_open, invitations)),
        "form": form,
        "link": link,
        "is_loopback": split_domain_port(request.get_host())[0] in LOOPBACK,
    }
    return render(request, "invitations/panel.html", context)


@require_POST
def withdraw(request: HttpRequest, collection_id: int, invitation_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    withdrawn, _ = collection.invitations.filter(pk=invitation_id).delete()
    if not withdrawn:
        messages.error(request, "That link was already gone. If it was used, check the members.")
    return redirect("library:members", collection.pk)
