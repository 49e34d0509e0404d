from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django_htmx.http import HttpResponseClientRefresh


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if "HX-Request" in request.headers:
            return ask_to_sign_in(request)
        return super().handle_no_permission(request, view_func)


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    # A redirect would put the sign-in page inside the fragment that htmx asked for.
    if "HX-Request" in request.headers:
        response = HttpResponseClientRefresh()
        response.status_code = 403
        return response
    return redirect_to_login(request.get_full_path())
