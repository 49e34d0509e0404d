"""Keeps the workers and the sweep running for as long as the server does."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import close_old_connections

from cbir.celery import app
from cbir.jobs.sweep import sweep
from cbir.jobs.worker import run_worker

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


class WorkerProcess:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        # The worker stops when this pipe closes, which happens even if the server is killed.
        worker_end, self.lifeline = context.Pipe(duplex=False)
        self.process = context.Process(target=run_worker, args=[worker_end], daemon=True)
        self.process.start()
        worker_end.close()


@contextmanager
def supervised_workers() -> Iterator[None]:
    _create_embedded_queue()
    workers = [WorkerProcess() for _ in range(settings.WORKERS)]
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=[workers, stopping], daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join(5)
        for worker in workers:
            worker.lifeline.close()
        for worker in workers:
            worker.process.join(5)
            worker.process.kill()


def _create_embedded_queue() -> None:
    """Workers that start together would race to create its tables."""
    if settings.EMBEDDED_BROKER_FILE:
        with app.connection_for_write() as broker:
            broker.default_channel.queue_declare(settings.CELERY_TASK_DEFAULT_QUEUE)


def _supervise(workers: list[WorkerProcess], stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            for slot, worker in enumerate(workers):
                if not worker.process.is_alive():
                    logger.warning(
                        "A worker stopped (%s); starting another.", worker.process.exitcode
                    )
                    workers[slot] = WorkerProcess()
            sweep()
        except Exception:
            logger.exception("The sweep failed, and will run again.")
            close_old_connections()
        stopping.wait(SWEEP_SECONDS)
