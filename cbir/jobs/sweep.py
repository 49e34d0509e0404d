"""Picks up what messages cannot: crashed workers, lost messages, and other apps' chores."""

import sqlite3
from contextlib import closing

from django.conf import settings
from django.dispatch import Signal

from cbir.jobs.claims import recover_expired
from cbir.jobs.models import Batch, State
from cbir.jobs.tasks import wake_workers

sweeping = Signal()
"""Sent every few seconds while the server runs."""


def sweep() -> None:
    recover_expired()
    sweeping.send_robust(None)
    if Batch.objects.filter(state=State.PENDING).exists():
        wake_workers(1)
    prune_delivered_messages()


def prune_delivered_messages() -> None:
    """kombu's SQLAlchemy transport hides delivered rows, and never deletes them."""
    if settings.EMBEDDED_BROKER_FILE:
        with closing(sqlite3.connect(settings.EMBEDDED_BROKER_FILE, timeout=20)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
