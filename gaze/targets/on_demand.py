"""Fits that a page or a search needs now. A worker makes them, since a fit can take minutes."""

import time
from collections.abc import Sequence
from contextlib import suppress

from cbir.jobs.heartbeat import workers_by_queue
from cbir.jobs.kinds import Queue
from cbir.jobs.models import failure_of, unfinished_jobs
from cbir.jobs.tasks import enqueue
from cbir.lib.errors import UserError
from cbir.library.models import Image
from gaze.analysis.targets.viewing_data import TooLittleGaze
from gaze.formats.recording import Source
from gaze.targets.fits import DueFit, due_on, stored_fit
from gaze.targets.jobs import FITTING
from gaze.targets.models import TargetFit

WAIT_SECONDS = 50
"""Under the minute after which proxies give up."""


class NotFitted(UserError):
    def __init__(self, images: Sequence[Image], source: Source, failure: str = "") -> None:
        why = f"were not fitted. {failure}" if failure else "are being fitted. Search again soon."
        super().__init__(f"The targets of {images[0]} {why}")
        self.images, self.source = images, source


def subject_of(image: Image, due: DueFit) -> str:
    return f"targets-of:{image.pk}:{due.key[:32]}"


def queue_fit(image: Image, source: Source, due: DueFit) -> None:
    """A job of its own, so that it does not wait behind the rest of the collection."""
    if not unfinished_jobs(subject := subject_of(image, due)):
        enqueue(FITTING, subject, [(image.pk, source.value)], image.collection.job_subject)


def awaited_fit(image: Image, source: Source, others: Sequence[Image] = ()) -> TargetFit:
    """It also waits for those of `others` that have enough gaze."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        stored = _stored_or_queued(image, source)
        lacking = [] if stored else [image]
        for other in others:
            with suppress(TooLittleGaze):
                lacking += [] if _stored_or_queued(other, source) else [other]
        if stored and not lacking:
            return stored
        if time.monotonic() > deadline or not workers_by_queue()[Queue.ANALYSIS]:
            raise NotFitted(lacking, source)
        time.sleep(0.25)


def _stored_or_queued(image: Image, source: Source) -> TargetFit | None:
    due = due_on(image, source)
    if stored := stored_fit(image, source, due):
        return stored
    if due.shortfall:
        raise TooLittleGaze(due.shortfall)
    if failure := failure_of(subject_of(image, due)):
        raise NotFitted([image], source, failure)
    queue_fit(image, source, due)
    return None
