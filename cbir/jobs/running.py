"""Runs claimed batches, in a worker or in the command that asked for them."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.db import connection
from tqdm import tqdm

from cbir.jobs import claims
from cbir.jobs.models import Batch, Job, progress_of

logger = logging.getLogger(__name__)

HANDLERS: dict[str, Callable[[list[Any]], None]] = {}
"""By job kind. Each app adds its own when it is ready."""


def run_batch(batch: Batch) -> None:
    finished = threading.Event()
    heartbeat = threading.Thread(target=_keep_lease, args=[batch, finished], daemon=True)
    heartbeat.start()
    try:
        HANDLERS[batch.job.kind](batch.items)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        logger.warning("A batch of %s failed. %s", batch.job.kind, cause, exc_info=settings.DEBUG)
        claims.fail(batch, cause)
    else:
        claims.finish(batch)
    finally:
        finished.set()


def _keep_lease(batch: Batch, finished: threading.Event) -> None:
    try:
        while not finished.wait(claims.LEASE.total_seconds() / 6):
            claims.renew(batch)
    finally:
        connection.close()


def see_through(jobs: list[Job], title: str, unit: str) -> None:
    """Show progress until the jobs end, and work on them with the cores that workers leave idle."""
    if not jobs:
        return
    progress = progress_of(jobs)
    thread_free = threading.Event()
    with (
        tqdm(desc=title, unit=unit, total=progress.total, mininterval=1) as bar,
        ThreadPoolExecutor(settings.WORKERS) as threads,
    ):
        while progress.finished < progress.total:
            claims.recover_expired()
            if claims.count_running(jobs) < settings.WORKERS and (batch := claims.claim_next(jobs)):
                threads.submit(_run_in_thread, batch).add_done_callback(lambda _: thread_free.set())
            else:
                is_waiting = not thread_free.wait(0.5) and claims.held_by_others(jobs)
                bar.set_postfix_str("shared with another process" if is_waiting else "")
                thread_free.clear()
            progress = progress_of(jobs)
            bar.update(progress.finished - bar.n)


def _run_in_thread(batch: Batch) -> None:
    try:
        run_batch(batch)
    finally:
        connection.close()
