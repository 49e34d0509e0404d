"""Looks after the broker's queues, which hold nothing that cannot be lost."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from filelock import FileLock

from cbir.celery import app
from cbir.jobs.kinds import Queue

logger = logging.getLogger(__name__)


def waiting_messages(queue: Queue) -> int:
    with _channel() as channel:
        return channel.queue_declare(queue.in_broker).message_count


def tend_embedded_broker() -> None:
    """Prune it, or make it anew if it is missing or damaged."""
    if not (path := settings.EMBEDDED_BROKER_FILE):
        return
    with FileLock(path.with_suffix(".lock")):
        try:
            # kombu's SQLAlchemy transport hides delivered rows, and never deletes them.
            with closing(sqlite3.connect(path, timeout=20)) as broker, broker:
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")
                # Workers that start together would race to add a queue that is missing.
                names = [(queue.in_broker,) for queue in Queue]
                broker.executemany("INSERT OR IGNORE INTO kombu_queue (name) VALUES (?)", names)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                logger.warning("%s is damaged, and is made again.", path)
                path.write_bytes(b"")
            elif error.sqlite_errorname != "SQLITE_ERROR":  # That one says "no such table".
                raise
            _create_queues()


def _create_queues() -> None:
    """kombu makes its tables only once in a process, and workers would race to."""
    from kombu.transport.sqlalchemy.models import metadata

    with _channel() as channel:
        metadata.create_all(channel.session.bind)
        for queue in Queue:
            channel.queue_declare(queue.in_broker)


@contextmanager
def _channel() -> Iterator[Any]:
    with app.connection_for_write() as broker:
        channel = broker.default_channel
        if settings.EMBEDDED_BROKER_FILE:
            with closing(channel.session):  # kombu never does, and it holds a connection.
                yield channel
        else:
            yield channel
