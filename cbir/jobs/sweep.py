"""Picks up what messages cannot: crashed workers, lost messages, and other apps' chores."""

import logging
from collections.abc import Callable, Iterable

from cbir.jobs.broker import tend_embedded_broker, waiting_messages
from cbir.jobs.claims import claimable, recover_expired
from cbir.jobs.kinds import Queue
from cbir.jobs.tasks import wake_workers

logger = logging.getLogger(__name__)

Chore = Callable[[], object]


def sweep(chores: Iterable[Chore]) -> None:
    """Every process recovers batches and wakes workers, so that no queued job needs the leader."""
    recover_expired()
    for chore in chores:
        try:
            chore()
        except Exception:  # It must not hold up the others.
            logger.exception("A chore failed, and will run again.")
    tend_embedded_broker()
    for queue in Queue:
        if (count := claimable(queue.jobs()).count()) and not waiting_messages(queue):
            wake_workers(count, queue)
