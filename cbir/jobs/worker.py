"""The body of a worker process."""

import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from cbir.jobs.claims import THIS_PROCESS, release_own
from cbir.jobs.heartbeat import keep_beating, sign_off
from cbir.jobs.kinds import Queue
from cbir.jobs.priority import keep_taking_awaited
from cbir.jobs.tasks import work

NICENESS = 5
"""Someone waits for each search, so searches get the processor first."""


def run_worker(lifeline: Connection, queue_names: list[str]) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with suppress(OSError):  # The server may have gone already.
        lifeline.send_bytes(THIS_PROCESS.encode())
    queues = list(map(Queue, queue_names))
    threading.Thread(target=keep_beating, args=[queues], daemon=True).start()
    threading.Thread(target=keep_taking_awaited, args=[queues], daemon=True).start()
    threading.Thread(target=_stop_with_server, args=[lifeline], daemon=True).start()
    work.app.WorkController(
        pool_cls="solo",
        concurrency=1,
        queues=[queue.in_broker for queue in queues],
        hostname=f"lookalike-{os.getpid()}",
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def _stop_with_server(lifeline: Connection) -> None:

    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    try:
        release_own()
        sign_off()
    finally:
        os._exit(0)
