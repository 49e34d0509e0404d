"""A new password ends the API tokens, which whoever knew the old one could have made."""

from typing import Any

from django.contrib.auth.models import User

from cbir.accounts.models import ApiToken


def revoke_tokens(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    """A receiver of pre_save, so that the page, the admin and `changepassword` all do it."""
    if instance.pk is None or (update_fields and "password" not in update_fields):
        return
    # Signing in may store a stronger hash of the same password. Django then clears `_password`.
    is_rehash = update_fields and getattr(instance, "_password", None) is None
    if not (is_rehash and instance.has_usable_password()):
        ApiToken.objects.filter(user=instance).exclude(user__password=instance.password).delete()
