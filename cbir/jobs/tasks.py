"""Queues jobs, and wakes Celery workers for them."""

import logging
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction

from cbir.celery import app
from cbir.jobs.claims import claim_next
from cbir.jobs.models import Batch, Job
from cbir.jobs.running import run_batch

logger = logging.getLogger(__name__)


@transaction.atomic
def enqueue(
    kind: str, subject: str, items: Sequence[object], batch_size: int, scope: str = ""
) -> Job:
    """`scope` is the `job_subject` of the collection whose members may see the job."""
    job = Job.objects.create(kind=kind, subject=subject, scope=scope)
    chunks = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    Batch.objects.bulk_create(
        Batch(job=job, position=position, items=chunk, size=len(chunk))
        for position, chunk in enumerate(chunks)
    )
    wake_workers_on_commit(len(chunks))
    return job


def wake_workers_on_commit(batch_count: int) -> None:
    transaction.on_commit(lambda: wake_workers(min(batch_count, settings.WORKERS)))


def wake_workers(count: int) -> None:
    try:
        for _ in range(count):
            work.delay()
    except Exception as error:  # The work is safe in its rows, and the sweep asks again.
        logger.warning("Could not reach the broker to wake a worker: %s", error)


@app.task(name="lookalike.work")  # type: ignore[untyped-decorator]
def work() -> None:
    while batch := claim_next():
        run_batch(batch)
