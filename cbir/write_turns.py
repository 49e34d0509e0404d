"""Long writes in short transactions, since the database has one writer at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from django.db import connection, transaction

Item = TypeVar("Item")

TURN_SECONDS = 0.3
# SQLite keeps no queue of writers. One that waits tries again every tenth of a second.
SQLITE_PAUSE_SECONDS = 0.12


def write_in_turns(
    items: Iterable[Item], write: Callable[[Item], object], check: Callable[[], object] = tuple
) -> None:
    """Each item must be quick to write. `check` opens every transaction, and may raise."""
    remaining: Iterator[Item] = iter(items)
    while True:
        with transaction.atomic():
            check()
            end = time.monotonic() + TURN_SECONDS
            for item in remaining:
                write(item)
                if time.monotonic() >= end:
                    break
            else:
                return
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(SQLITE_PAUSE_SECONDS)
