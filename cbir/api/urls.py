"""The HTTP API: its token check, its docs and each app's routes."""

from importlib.metadata import version
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from django.views.generic import RedirectView
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.docs import DocsBase
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.security import HttpBearer

from cbir.accounts.tokens import user_with_token
from cbir.api.errors import JSON, Error
from cbir.api.handlers import answer_error
from cbir.api.parsing import StrictParser, refuse_strays

ROUTERS = [
    "retrieval.api.router",
    "cbir.library.api.collections.router",
    "cbir.library.api.images.router",
    "cbir.library.api.bin.router",
    "cbir.library.api.labels.router",
    "cbir.regions.api.router",
    "cbir.library.api.members.router",
    "gaze.api.uploads.router",
    "gaze.api.sessions.router",
    "gaze.targets.api.fits.router",
    "gaze.targets.api.reports.router",
    "cbir.library.api.jobs.router",
    "retrieval.evaluation.api.router",
]
INTRODUCTION = """Search photos by what people look at.
[Make a token](/accounts/tokens/), and give it to **Authorize** to try these operations here.
A token has its user's role in each collection. Positions are in pixels of the upright image,
from its top-left corner."""


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_with_token(token.strip()):
            request.user = user
        return user


class LocalDocs(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **_: Any) -> HttpResponse:
        return render(request, "api_docs.html")


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Error"] = Error.model_json_schema()
        content = {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}}
        for methods in schema["paths"].values():
            for operation in methods.values():
                operation["responses"]["4XX"] = {"description": "Refused", "content": content}
                operation["summary"] = operation["summary"].capitalize()
        return schema


api = Api(
    title="Lookalike",
    version=version("lookalike"),
    description=INTRODUCTION,
    urls_namespace="api",
    auth=Token(),
    docs=LocalDocs(),
    docs_decorator=require_safe,
    parser=StrictParser(),
)
for kind in (Exception, Http404, HttpError, ValidationError):
    api.add_exception_handler(kind, answer_error)
api.add_decorator(refuse_strays)
for router in ROUTERS:
    api.add_router("", router)

app_name = "api"
urlpatterns: list[Any] = [path("", RedirectView.as_view(pattern_name="api:openapi-view"))]
urlpatterns += api.urls[0]
for pattern in urlpatterns:
    # A token stands in for signing in, and no cookie counts. The docs are open.
    pattern.callback = csrf_exempt(login_not_required(pattern.callback))
