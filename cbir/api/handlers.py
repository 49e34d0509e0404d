"""Turns what routes and services raise into errors."""

from django.conf import settings
from django.core.exceptions import (
    PermissionDenied,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError

from cbir.api.errors import Refusal, error_response, too_large
from cbir.lib.errors import UserError

MAX_DETAILS = 20


def answer_error(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    match error:
        case Refusal():
            return error_response(error.status, str(error), error.details)
        case UserError():
            return error_response(400, str(error))
        case AuthenticationError():
            return error_response(401)
        case PermissionDenied():
            return error_response(403)
        case Http404():
            return error_response(404)
        case ValidationError():
            details = [_in_words(each["loc"], each["msg"]) for each in error.errors[:MAX_DETAILS]]
            return error_response(400, details[0], details)
        case HttpError(__cause__=cause) if cause:
            return error_response(400, f"The JSON cannot be read: {cause}.")
        case MultiPartParserError():
            return error_response(400, f"The form cannot be read: {error}")
        case RequestDataTooBig():
            return error_response(413, too_large(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0))
        case TooManyFilesSent():
            most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
            return error_response(413, f"Send {most} files at most in one request, or a ZIP.")
        case TooManyFieldsSent():
            return error_response(413, "The request has too many fields.")
    raise error


def _in_words(place: tuple[str | int, ...], problem: str) -> str:
    source, *path = map(str, place)
    if source == "body" and path[:1] == ["body"]:  # Every route names its JSON `body`.
        path = path[1:]
    return f"{'.'.join(path) or source}: {problem.removeprefix('Value error, ')}."
