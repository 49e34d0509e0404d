from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest
from django_htmx.http import HttpResponseClientRefresh


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        # A redirect would put the sign-in page inside the fragment that htmx asked for.
        if "HX-Request" in request.headers:
            response = HttpResponseClientRefresh()
            response.status_code = 403
            return response
        return super().handle_no_permission(request, view_func)
