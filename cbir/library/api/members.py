"""Who may see and change a collection."""

from enum import StrEnum
from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel

from cbir.api.paging import Page, Paging, page_of
from cbir.api.schemas import RequestBody
from cbir.lib.errors import UserError
from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION
from cbir.library.models import Member, Role
from cbir.library.views.members import MemberForm, delete_member, members_of

router = Router(tags=["Members"])


class RoleName(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"
    OWNER = "owner"


class Appointment(RequestBody):
    username: str
    role: RoleName


class Membership(BaseModel):
    id: int
    username: str
    role: RoleName


def name_of_role(role: int) -> RoleName:
    return RoleName[Role(role).name]


@router.get(COLLECTION + "/members", response=Page[Membership])
def list_members(
    request: HttpRequest, collection_id: int, paging: Query[Paging]
) -> Page[Membership]:
    members = members_of(collection_for(request, collection_id, Role.VIEWER))
    return page_of(request, members, paging, lambda rows: map(_membership, rows))


@router.post(COLLECTION + "/members", response=Membership)
def set_member(request: HttpRequest, collection_id: int, body: Appointment) -> Membership:
    """For owners. Adds an account that exists, or changes its role. One owner must remain."""
    collection = collection_for(request, collection_id, Role.OWNER)
    username = User.normalize_username(body.username)
    form = MemberForm({"user": username, "role": Role[body.role.name].value})
    if not form.is_valid():
        raise UserError(f"username: {form.errors['user'][0]}")
    return _membership(form.appoint(collection, cast(User, request.user)))


@router.delete(COLLECTION + "/members/{int:member_id}", response={204: None})
def remove_member(request: HttpRequest, collection_id: int, member_id: int) -> None:
    """For owners. One owner must remain."""
    members = collection_for(request, collection_id, Role.OWNER).members
    delete_member(get_object_or_404(members, pk=member_id), cast(User, request.user))


def _membership(member: Member) -> Membership:
    return Membership(id=member.pk, username=member.user.username, role=name_of_role(member.role))
