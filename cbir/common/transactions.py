"""Long writes in short transactions, since the database has one writer at a time."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import connection, transaction

Item = TypeVar("Item")

TURN_SECONDS = 0.3
# SQLite keeps no queue of writers. One that waits tries again every tenth of a second.
SQLITE_PAUSE_SECONDS = 0.12


@contextmanager
def short_transaction() -> Iterator[None]:
    """With a large import in memory, one pass of the garbage collector takes over a second."""
    gc.disable()
    try:
        with transaction.atomic():
            yield
    finally:
        gc.enable()


def write_in_turns(
    items: Iterable[Item], write: Callable[[Item], object], check: Callable[[], object] = tuple
) -> None:
    """Each item must be quick to write. `check` opens every transaction, and may raise."""
    remaining: Iterator[Item] = iter(items)
    while True:
        with short_transaction():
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
