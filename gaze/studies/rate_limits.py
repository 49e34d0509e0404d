"""Rate limits, kept in the database so that they outlive a restart.

They count by study and by participant, never by address: a whole classroom may share one.
"""

import math
import time
from dataclasses import dataclass

from django.conf import settings
from django.db.models import F, Model
from django.db.models.functions import Greatest

MAX_BODY_BYTES = settings.MAX_REQUEST_BYTES_BY_PATH["study/"]


class TooFast(Exception):
    def __init__(self, wait_seconds: int) -> None:
        self.wait_seconds = wait_seconds


@dataclass(frozen=True)
class Limit:
    """A leaky bucket. Its one number is the time at which it will have run dry."""

    field: str
    at_once: int
    seconds_each: float

    def spend(self, row: Model) -> None:
        now = time.time()
        latest = now + (self.at_once - 1) * self.seconds_each
        with_room = type(row)._default_manager.filter(pk=row.pk, **{f"{self.field}__lte": latest})
        if not with_room.update(**{self.field: Greatest(F(self.field), now) + self.seconds_each}):
            raise TooFast(math.ceil(self.seconds_each))


VISITS = Limit("visits_clear_at", at_once=1000, seconds_each=0.5)
"""A study's requests from people who have not joined it."""
JOINS = Limit("joins_clear_at", at_once=200, seconds_each=10)
REQUESTS = Limit("requests_clear_at", at_once=200, seconds_each=0.5)
"""One participant's. A trial takes three."""
