"""The body of a spawned worker process. Django is not set up when this is imported."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from cbir.common.temporary_files import own_temporary_folder

NICENESS = 5
"""Someone waits for each search, so searches get the processor first."""


@own_temporary_folder()
def run_worker(lifeline: Connection, queue_names: list[str]) -> None:
    # Ctrl-C reaches the whole process group. The server decides when workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)

    import django

    django.setup()
    from cbir.jobs.claims import THIS_PROCESS
    from cbir.jobs.heartbeat import keep_beating
    from cbir.jobs.kinds import Queue
    from cbir.jobs.priority import keep_taking_awaited
    from cbir.jobs.tasks import work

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
    from cbir.jobs.claims import release_own
    from cbir.jobs.heartbeat import sign_off

    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    try:
        release_own()
        sign_off()
    finally:
        os._exit(0)
