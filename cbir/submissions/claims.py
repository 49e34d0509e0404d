"""A unique row decides which copy of a form runs, whichever process each one reaches."""

import hashlib
import time
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from cbir.submissions.models import Submission

KEPT_FOR = timedelta(minutes=10)
LONGEST_WAIT_SECONDS = 30
POLL_SECONDS = 0.05


class StillRunning(Exception):
    """Or its process died, and then nobody knows how much of it was done."""


def claim(key: bytes, browser: str) -> Submission:
    """A new row, with no answer, or that of an earlier copy once it has one."""
    digest = hashlib.sha256(key).hexdigest()
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while True:
        earlier = Submission.objects.filter(digest=digest).first()
        if earlier is None:
            try:
                return Submission.objects.create(
                    digest=digest, browser=browser, changed_at=timezone.now()
                )
            except IntegrityError:
                continue
        if earlier.changed_at < timezone.now() - KEPT_FOR:
            release(earlier)
        elif earlier.answer is not None:
            return earlier
        elif time.monotonic() >= deadline:
            raise StillRunning
        else:
            time.sleep(POLL_SECONDS)


def keep(submission: Submission, answer: bytes, browser: str) -> None:
    _row(submission).update(answer=answer, browser=browser, changed_at=timezone.now())


def release(submission: Submission) -> None:
    _row(submission).delete()


def forget_earlier(submission: Submission) -> None:
    """Publish, make private, then Back and Publish: that is a new wish, not a repeat."""
    answered = Submission.objects.filter(browser=submission.browser).exclude(answer=None)
    answered.filter(changed_at__lte=submission.changed_at).exclude(pk=submission.pk).delete()


def delete_expired() -> None:
    expired = Submission.objects.filter(changed_at__lt=timezone.now() - KEPT_FOR)
    if expired.exists():  # An idle sweep takes no write lock.
        expired.delete()


def _row(submission: Submission) -> QuerySet[Submission]:
    return Submission.objects.filter(pk=submission.pk)
