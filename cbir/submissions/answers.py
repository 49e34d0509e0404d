"""Keeps a response for a repeat. It may hold a new token, a session or a viewer's name, so it is
encrypted with the form's key, which the server does not keep."""

import hashlib
import json
import secrets
import zlib
from collections.abc import Mapping

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from cbir.submissions.keys import sender_of

NONCE_BYTES = 16


def cookies_after(request: HttpRequest, response: HttpResponse) -> dict[str, str]:
    return request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}


def pack(key: bytes, request: HttpRequest, response: HttpResponse) -> bytes:
    head = {
        # A repeat may leave the browser before or after the cookies of a sign-in arrive.
        "senders": [sender_of(request.COOKIES), sender_of(cookies_after(request, response))],
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
    }
    plain = zlib.compress(json.dumps(head).encode() + b"\n" + response.content)
    nonce = secrets.token_bytes(NONCE_BYTES)
    return nonce + _apply_keystream(key, nonce, plain)


def unpack(key: bytes, packed: bytes, cookies: Mapping[str, str]) -> HttpResponse | None:
    """None unless the cookies are those of the first sender."""
    plain = _apply_keystream(key, packed[:NONCE_BYTES], packed[NONCE_BYTES:])
    line, _, content = zlib.decompress(plain).partition(b"\n")
    head = json.loads(line)
    if sender_of(cookies) not in head["senders"]:
        return None
    options = {"content": content, "status": head["status"], "headers": head["headers"]}
    location = head["headers"].get("Location")
    response = HttpResponseRedirect(location, **options) if location else HttpResponse(**options)
    for cookie in head["cookies"]:
        response.cookies.load(cookie)
    return response


def _apply_keystream(key: bytes, nonce: bytes, data: bytes) -> bytes:
    """SHAKE-256 as a stream cipher: the standard library has no other."""
    stream = hashlib.shake_256(key + nonce).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))
