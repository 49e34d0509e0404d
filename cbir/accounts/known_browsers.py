"""A cookie that says "this browser has signed in as that user". It lets nobody in: it only keeps
the user's wrong passwords apart from those of strangers at the same address."""

from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

KNOWN_FOR = timedelta(days=365)


def is_known(request: HttpRequest, user: User) -> bool:
    salt = user.get_session_auth_hash()
    return bool(request.get_signed_cookie(_cookie(user), None, salt, max_age=KNOWN_FOR))


def remember_browsers(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        user = None if hasattr(request, "auth") else request.user  # A token is no sign-in.
        # Every way to sign in or to change a password is a POST.
        if request.method == "POST" and isinstance(user, User) and not is_known(request, user):
            response.set_signed_cookie(
                _cookie(user),
                "yes",
                salt=user.get_session_auth_hash(),
                max_age=KNOWN_FOR,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware


def _cookie(user: User) -> str:
    """One each, because people in a lab share a browser."""
    return f"lookalike_known_{user.pk}"
