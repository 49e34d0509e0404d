"""Of all `serve` and `worker` processes on one database, one leads: it runs the shared chores.

It holds a lock that ends with it, so another takes over at its next sweep.
"""

from contextlib import suppress

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error, connection, connections
from filelock import FileLock, Timeout

_LOCK = 0x4C656164
SILENCE_SECONDS = 60
"""After this long, PostgreSQL takes the lock from a leader whose machine may have been lost."""


class FileLeadership:
    """SQLite's processes share a data folder."""

    def __init__(self) -> None:
        self._lock = FileLock(settings.DATA_DIR / "leader.lock")

    def claim(self) -> bool:
        """Whether this one leads, having taken the lead if nobody had it."""
        if not self._lock.is_locked:
            with suppress(Timeout):
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def close(self) -> None:
        self._lock.release()


class DatabaseLeadership:
    """An advisory lock, on a connection of its own: a failed chore closes the usual one."""

    def __init__(self) -> None:
        self._connection = connections.create_connection(DEFAULT_DB_ALIAS)
        self._leads = False

    def claim(self) -> bool:
        try:
            with self._connection.cursor() as cursor:
                # A leader asks too, which shows that it is alive and still has its connection.
                cursor.execute(
                    "SELECT CASE WHEN %s THEN true ELSE pg_try_advisory_lock(%s) END, "
                    "set_config('idle_session_timeout', %s, false)",
                    [self._leads, _LOCK, f"{SILENCE_SECONDS}s"],
                )
                self._leads = cursor.fetchone()[0]
        except Error:  # If the database is down, the rest of the sweep says so.
            self.close()
        return self._leads

    def close(self) -> None:
        self._leads = False
        self._connection.close()


def leadership() -> FileLeadership | DatabaseLeadership:
    """Use it from one thread."""
    return FileLeadership() if connection.vendor == "sqlite" else DatabaseLeadership()
