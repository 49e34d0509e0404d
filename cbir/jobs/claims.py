"""Who works on which batch: claims by conditional UPDATE, leases, and the attempt cap."""

import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from cbir.jobs.models import UNFINISHED, Batch, Job, State

LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 3
THIS_PROCESS = uuid.uuid4().hex


def claim_next(jobs: list[Job] | None = None) -> Batch | None:
    """Claim a pending batch. Early batches of every job go first, so a long job starves none."""
    pending = Batch.objects.filter(state=State.PENDING).select_related("job")
    if jobs is not None:
        pending = pending.filter(job__in=jobs)
    while batch := pending.order_by("position", "pk").first():
        if _as_read(batch).update(
            state=State.RUNNING,
            attempts=F("attempts") + 1,
            claimed_by=THIS_PROCESS,
            lease_until=timezone.now() + LEASE,
        ):
            batch.refresh_from_db()
            return batch
    return None


def renew(batch: Batch) -> None:
    _as_read(batch).update(lease_until=timezone.now() + LEASE)


def finish(batch: Batch) -> None:
    _as_read(batch).update(state=State.DONE, error="")


@transaction.atomic
def fail(batch: Batch, cause: str) -> None:
    """Retry up to the cap, one item a batch, so that a bad item takes no others with it."""
    if batch.size > 1:
        if _as_read(batch).delete()[0]:
            Batch.objects.bulk_create(
                Batch(job_id=batch.job_id, position=batch.position, items=[item], size=1)
                for item in batch.items
            )
    else:
        state = State.FAILED if batch.attempts >= MAX_ATTEMPTS else State.PENDING
        _as_read(batch).update(state=state, error=cause)


def cancel(subject: str) -> None:
    """No more of its batches start. One that is running goes on to its end, and is not retried."""
    batches = Batch.objects.filter(job__subject=subject, state__in=[*UNFINISHED, State.CANCELLED])
    batches.update(state=State.CANCELLED, error="")


def release_own() -> None:
    """Hand back this process's batches on a clean stop, which is no fault of theirs."""
    Batch.objects.filter(state=State.RUNNING, claimed_by=THIS_PROCESS).update(
        state=State.PENDING, attempts=F("attempts") - 1, claimed_by=""
    )


def recover_expired() -> None:
    for batch in Batch.objects.filter(state=State.RUNNING, lease_until__lt=timezone.now()):
        fail(batch, "its worker stopped while working on it")


def count_running(jobs: list[Job]) -> int:
    return Batch.objects.filter(
        job__in=jobs, state=State.RUNNING, lease_until__gte=timezone.now()
    ).count()


def held_by_others(jobs: list[Job]) -> bool:
    running = Batch.objects.filter(job__in=jobs, state=State.RUNNING)
    return running.exclude(claimed_by=THIS_PROCESS).exists()


def _as_read(batch: Batch) -> QuerySet[Batch]:
    """The batch's row, unless someone has moved it on since it was read."""
    return Batch.objects.filter(
        pk=batch.pk, state=batch.state, attempts=batch.attempts, claimed_by=batch.claimed_by
    )
