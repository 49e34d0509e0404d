"""The secrets in one-time links. They are too long to guess, so a plain hash hides them."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_urlsafe(24)


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
