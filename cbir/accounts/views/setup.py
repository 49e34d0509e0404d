from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from cbir.accounts import first_admin


@login_not_required
@never_cache
def set_up(request: HttpRequest, token: str) -> HttpResponse:
    if not first_admin.is_open(token):
        context = {"admin_exists": first_admin.admin_exists()}
        return render(request, "accounts/link_spent.html", context, status=404)
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        if first_admin.make_first_admin(token, user):
            login(request, user)
        return redirect("/")
    return render(request, "accounts/set_up.html", {"form": form})
