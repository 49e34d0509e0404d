"""Refuses a large request at its headers. Waitress would spool it all before Django saw it."""

from copy import copy
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from cbir.api.errors import JSON, ROOT, error_body, too_large


@dataclass(frozen=True)
class ApiRefusal:
    """Stands in for one of Waitress's own errors, which are plain text."""

    code: int
    reason: str
    body: str

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        headers = [("Content-Type", JSON)]
        return f"{self.code} {self.reason}", headers, error_body(self.code, self.body)


class LimitedParser(HTTPRequestParser):  # type: ignore[misc]
    adj: Any
    error: Any
    path = ""

    @property
    def is_for_api(self) -> bool:
        return f"/{self.path.lstrip('/')}".startswith(ROOT)

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        for start, most_bytes in settings.MAX_REQUEST_BYTES_BY_PATH.items():
            if self.path.lstrip("/").startswith(start):
                self._allow(most_bytes)
        is_upload = self.headers.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data")
        if self.is_for_api and not is_upload:
            self._allow(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0)

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if error := self.error:
            self.expect_continue = False  # Waitress would invite the body that it has refused.
            if self.is_for_api:
                most_bytes = self.adj.max_request_body_size - 1
                message = too_large(most_bytes) if error.code == 413 else error.body
                self.error = ApiRefusal(error.code, error.reason, message)
        return consumed

    def _allow(self, most_bytes: int) -> None:
        self.adj = copy(self.adj)
        self.adj.max_request_body_size = most_bytes + 1


class LimitedChannel(HTTPChannel):  # type: ignore[misc]
    parser_class = LimitedParser
