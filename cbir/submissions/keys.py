"""Tells one sent form from another, and one browser from another."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from cbir.api.errors import ROOT

TOKEN_FIELD = "csrfmiddlewaretoken"


def key_of(request: HttpRequest) -> bytes | None:
    """The same for the same entries in the same copy of a form. None if this is no form.

    Django masks the CSRF token afresh for each page, which makes it that copy's secret name.
    """
    if (
        request.method != "POST"
        or request.path_info.startswith(ROOT)
        or settings.CSRF_COOKIE_NAME not in request.COOKIES
    ):
        return None
    if request.content_type == "multipart/form-data":
        with suppress(RequestDataTooBig):
            _ = request.body  # Parsing would use it up, and a view may want it as it came.
    if not request.POST.get(TOKEN_FIELD):
        return None
    files = [
        (field, file.name, _checksum(file))
        for field in request.FILES
        for file in request.FILES.getlist(field)
    ]
    sent = json.dumps([request.get_full_path(), list(request.POST.lists()), files])
    return salted_hmac("form submission", sent, algorithm="sha256").digest()


def browser_of(cookies: Mapping[str, str]) -> str:
    return hashlib.sha256(cookies.get(settings.CSRF_COOKIE_NAME, "").encode()).hexdigest()


def sender_of(cookies: Mapping[str, str]) -> list[str]:
    """The browser, and who is signed in there."""
    return [browser_of(cookies), cookies.get(settings.SESSION_COOKIE_NAME, "")]


def _checksum(file: "UploadedFile[bytes]") -> str:
    checksum = hashlib.sha256()
    for chunk in file.chunks():
        checksum.update(chunk)
    file.seek(0)
    return checksum.hexdigest()
