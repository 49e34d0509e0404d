"""The page where owners say who may see and change a collection."""

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir.library.access import collection_for
from cbir.library.models import Collection, Member, Role


class MemberForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        label="Username",
        widget=forms.TextInput,
        error_messages={"invalid_choice": "No account has that name. Invite them by link."},
    )
    role = forms.TypedChoiceField(choices=Role.choices, coerce=int)

    def appoint(self, collection: Collection) -> Member:
        user, role = self.cleaned_data["user"], self.cleaned_data["role"]
        return collection.members.update_or_create(user=user, defaults={"role": role})[0]


def members_of(collection: Collection) -> QuerySet[Member]:
    return collection.members.select_related("user").order_by("-role", "user__username")


def members(request: HttpRequest, collection_id: int) -> HttpResponse:
    changing = request.method == "POST"
    collection = collection_for(request, collection_id, Role.OWNER if changing else Role.VIEWER)
    form = MemberForm(request.POST if changing else None)
    if form.is_valid():
        form.appoint(collection)
        return redirect("library:members", collection.pk)
    context = {
        "collection": collection,
        "members": members_of(collection),
        "is_owner": collection.role_of(request.user) == Role.OWNER,
        "form": form,
    }
    return render(request, "library/members.html", context)


@require_POST
def remove(request: HttpRequest, collection_id: int, member_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    get_object_or_404(collection.members, pk=member_id).delete()
    if collection.role_of(request.user):
        return redirect("library:members", collection.pk)
    return redirect("library:collections")
