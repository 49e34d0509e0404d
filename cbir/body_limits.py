"""Refuses a large request at its headers. Waitress would spool it all before Django saw it."""

from copy import copy
from typing import Any

from django.conf import settings
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser


class LimitedParser(HTTPRequestParser):  # type: ignore[misc]
    adj: Any

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        for start, most_bytes in settings.MAX_REQUEST_BYTES_BY_PATH.items():
            if self.path.lstrip("/").startswith(start):
                self.adj = copy(self.adj)
                self.adj.max_request_body_size = most_bytes + 1


class LimitedChannel(HTTPChannel):  # type: ignore[misc]
    parser_class = LimitedParser
