"""Picks up what messages cannot: crashed workers, lost messages, and other apps' chores."""

from django.dispatch import Signal

from cbir.jobs.broker import tend_embedded_broker, waiting_messages
from cbir.jobs.claims import claimable, recover_expired
from cbir.jobs.kinds import Queue
from cbir.jobs.tasks import wake_workers

sweeping = Signal()
"""Sent every few seconds by each `serve` and `worker`, so a receiver may run twice at once.

`serves_pages` tells the two apart.
"""


def sweep(*, serves_pages: bool = True) -> None:
    recover_expired()
    sweeping.send_robust(None, serves_pages=serves_pages)
    tend_embedded_broker()
    for queue in Queue:
        if (count := claimable(queue.jobs()).count()) and not waiting_messages(queue):
            wake_workers(count, queue)
