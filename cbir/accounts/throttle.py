"""Limits wrong passwords by where they come from. A limit on the account alone would let any
stranger lock its user out."""

import ipaddress
from datetime import timedelta

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from cbir.accounts.known_browsers import is_known
from cbir.accounts.models import SignInAttempt

WINDOW = timedelta(minutes=10)
MAX_FOR_ONE_ACCOUNT = 5
MAX_FOR_ALL_ACCOUNTS = 30


class TooManyAttempts(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.wait = wait


def start_attempt(request: HttpRequest, username: str) -> SignInAttempt:
    """It counts as wrong until it is forgiven, so guesses sent all at once gain nothing."""
    now = timezone.now()
    SignInAttempt.objects.filter(made_at__lte=now - WINDOW).delete()
    user = User.objects.filter(username=username).first()
    known_as = username if user and is_known(request, user) else ""
    attempt = SignInAttempt.objects.create(
        source=_keyed(_network_of(request), known_as),
        # With the password's hash in it, a reset starts the count again.
        account=_keyed(username, user.password if user else ""),
        made_at=now,
    )
    others = SignInAttempt.objects.filter(source=attempt.source).exclude(pk=attempt.pk)
    times = others.order_by("-made_at").values_list("made_at", flat=True)
    in_the_way = [
        *times.filter(account=attempt.account)[MAX_FOR_ONE_ACCOUNT - 1 :],
        *times[MAX_FOR_ALL_ACCOUNTS - 1 :],
    ]
    if in_the_way:
        attempt.delete()  # Trying during the wait does not make it longer.
        raise TooManyAttempts(max(in_the_way) + WINDOW - now)
    return attempt


def forgive(attempt: SignInAttempt) -> None:
    """For this account only: signing in to one's own must not buy guesses at another."""
    SignInAttempt.objects.filter(source=attempt.source, account=attempt.account).delete()


def _network_of(request: HttpRequest) -> str:
    """One IPv6 machine can choose any address in its /64."""
    address = request.META.get("REMOTE_ADDR", "")
    try:
        version_6 = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(version_6.ipv4_mapped or ipaddress.IPv6Network((int(version_6), 64), strict=False))


def _keyed(*parts: str) -> str:
    """People type passwords into the name field, so names are not kept as text."""
    return salted_hmac("sign-in attempt", repr(parts), algorithm="sha256").hexdigest()
