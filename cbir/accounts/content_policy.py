"""The content security policy: if a user's text ever became markup, it still could not run."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self' 'unsafe-inline'",  # Plotly writes its own styles.
    "img-src": "'self' data: blob:",  # Heat maps, and figures on their way to a PNG.
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
# A live tracker's bridge, on the user's own machine. A policy has no way to name [::1].
TRACKER_SOCKETS = "ws://127.0.0.1:* ws://localhost:* wss://127.0.0.1:* wss://localhost:*"


def add_policy(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if (
            settings.DEBUG and response.status_code == 500
        ):  # Django's debug page has inline scripts.
            return response
        policy = POLICY.copy()
        if request.resolver_match and request.resolver_match.view_name in settings.TRACKER_PAGES:
            policy["connect-src"] += f" {TRACKER_SOCKETS}"
        response["Content-Security-Policy"] = "; ".join(map(" ".join, policy.items()))
        return response

    return middleware
