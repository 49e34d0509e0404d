"""Accounts in Django's admin. Only admins can do what would open someone else's collections."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

POWERS = ("is_active", "is_staff", "is_superuser")
PLAIN_FIELDS = ("username", "first_name", "last_name", "email", "is_active")

admin.site.unregister([User, Group])


@admin.register(User)
class AccountAdmin(auth_admin.UserAdmin):  # type: ignore[type-arg]
    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        if obj and not request.user.is_superuser:
            return [(None, {"fields": PLAIN_FIELDS})]
        return super().get_fieldsets(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> Any:
        """No one takes away their own powers, so an admin always remains.

        Owners add members by name, so a name is not for other staff to pass on.
        """
        if obj and not request.user.is_superuser:
            return ("username",)
        return POWERS if obj == request.user else ()

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        is_above = obj and (obj.is_staff or obj.is_superuser) and not request.user.is_superuser
        return not is_above and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return request.user.is_superuser and obj != request.user

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Memberships are read-only here, but go with their account."""
        listed, counts, _, protected = super().get_deleted_objects(objs, request)
        return listed, counts, {"your own account"} if request.user in objs else set(), protected

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied
        return super().user_change_password(request, id, form_url)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    """A member of staff who could change a group could give themselves any permission."""

    def has_view_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    has_change_permission = has_delete_permission = has_view_permission
