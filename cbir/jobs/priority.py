"""Work that a person waits for, such as an upload or an erasure, does not wait for bulk work."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db import Error, connection

from cbir.jobs.claims import claim_next
from cbir.jobs.kinds import KINDS, Queue
from cbir.jobs.models import Batch, Job
from cbir.jobs.runner import run_batch

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
_is_busy = threading.Event()


def claim_awaited(queues: list[Queue]) -> Batch | None:
    kinds = [name for name, kind in KINDS.items() if kind.is_awaited and kind.queue in queues]
    return claim_next(Job.objects.filter(kind__in=kinds))


@contextmanager
def busy() -> Iterator[None]:
    """While the worker's main thread has a batch in hand."""
    _is_busy.set()
    try:
        yield
    finally:
        _is_busy.clear()


def keep_taking_awaited(queues: list[Queue]) -> None:
    """A worker's second thread. One fit or archive may take minutes, and cannot be divided."""
    while True:
        _is_busy.wait()
        time.sleep(POLL_SECONDS)
        try:
            take_awaited(queues)
        except Error as error:
            logger.warning("A worker could not look for urgent work: %s", error)


def take_awaited(queues: list[Queue]) -> None:
    with closing(connection):
        while _is_busy.is_set() and (batch := claim_awaited(queues)):
            if run_batch(batch):
                return  # The machine is at fault.
