"""The page that an invitation's link opens. Opening it spends nothing: mail scanners do that."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from cbir.invitations.links import accept, adds_nothing, find_open
from cbir.invitations.models import Invitation


@login_not_required
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    if not (invitation := find_open(token)):
        return _gone(request)
    if isinstance(request.user, User):
        return _join_as(request, invitation, request.user)
    return _sign_up(request, invitation)


def _join_as(request: HttpRequest, invitation: Invitation, user: User) -> HttpResponse:
    # So an owner who tries their own link neither spends it nor steps down.
    is_needless = adds_nothing(invitation, user)
    if is_needless or request.method != "POST":
        context = {"invitation": invitation, "is_needless": is_needless}
        return render(request, "invitations/join.html", context)
    if not accept(invitation, user):
        return _gone(request)
    return redirect("library:browse", invitation.collection_id)


def _sign_up(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        try:
            if not accept(invitation, user):
                return _gone(request)
        except IntegrityError:
            form.add_error("username", "Someone has just taken that name.")
        else:
            login(request, user)
            return redirect("library:browse", invitation.collection_id)
    return render(request, "invitations/join.html", {"invitation": invitation, "form": form})


def _gone(request: HttpRequest) -> HttpResponse:
    return render(request, "invitations/gone.html", status=404)
