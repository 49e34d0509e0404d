"""A study's address, as other machines can use it."""

import ipaddress
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port

from gaze.studies.models import Study


@dataclass(frozen=True)
class Link:
    url: str
    reaches_others: bool


def link_to(study: Study, request: HttpRequest) -> Link:
    host, port = split_domain_port(request.get_host())
    # `serve` adds the name that it listens under to the end of the allowed hosts.
    listening_as = settings.ALLOWED_HOSTS[-1]
    if _is_loopback(host) and not _is_loopback(listening_as):
        host = listening_as
    address = f"{host}:{port}" if port else host
    return Link(f"{request.scheme}://{address}{study.path}", not _is_loopback(host))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rpartition(".")[2] == "localhost"
