"""Keeps fits in step with the gaze and the settings, by jobs."""

from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Count

from cbir.jobs.models import Job, unfinished_jobs
from cbir.jobs.tasks import enqueue
from cbir.library.models import Collection, Image
from gaze.analysis.targets.settings import USUAL_REGIONS, FitSettings
from gaze.analysis.targets.viewing_data import TooLittleGaze
from gaze.formats.recording import Source
from gaze.targets.fits import current_fit, fits_due, fits_in, settings_of
from gaze.targets.viewings import viewings_in

JOB_KIND = "target-fitting"
IMAGES_A_BATCH = 8
STEPS_A_SECOND = 50_000_000
"""A step weighs one target for one fixation, in one sweep of the sampler."""
STEPS_TO_CHOOSE_REGIONS = 250_000
"""For each fixation. Every candidate K is fitted and scored on held-out viewings."""


def fitting_subject(collection: Collection) -> str:
    return f"targets:{collection.pk}"


def out_of_date(collection: Collection) -> list[tuple[int, str]]:
    """Image ids and sources whose fit is to be made, replaced or removed."""
    all_due = fits_due(viewings_in(collection), settings_of(collection))
    wanted = {which: due.key for which, due in all_due.items() if not due.shortfall}
    rows = fits_in(collection).values_list("image", "source", "key", "pinned")
    stored = {(image, source): key for image, source, key, _ in rows}
    pinned = {(image, source) for image, source, _, is_pinned in rows if is_pinned}
    return sorted({which for which, _ in wanted.items() ^ stored.items()} - pinned)


def queue_fitting(collection: Collection) -> list[Job]:
    """Returns the jobs under way, which may be for an earlier state of the gaze."""
    subject = fitting_subject(collection)
    if jobs := unfinished_jobs(subject):
        return jobs
    if not (items := out_of_date(collection)):
        return []
    costs = seconds_to_fit(collection, settings_of(collection))
    seconds = [costs.get(item, 0) for item in items]
    with transaction.atomic():  # Another machine's sweep may have found the same.
        return unfinished_jobs(subject) or [
            enqueue(
                JOB_KIND, subject, items, IMAGES_A_BATCH, collection.job_subject, seconds=seconds
            )
        ]


def fit_images(items: list[tuple[int, str]]) -> None:
    for image_id, source in items:
        for image in Image.objects.filter(pk=image_id).select_related("original", "collection"):
            with suppress(TooLittleGaze):
                current_fit(image, Source(source))


class Refitter:
    """Looks at a collection once after each change. Indexing goes first."""

    def __init__(self) -> None:
        self._checked: dict[int, object] = {}

    def on_sweep(self, **_: Any) -> None:
        for collection in Collection.objects.all():
            state = collection.revision, settings_of(collection)
            subjects = collection.job_subject, fitting_subject(collection)
            if self._checked.get(collection.pk) != state and not any(
                map(unfinished_jobs, subjects)
            ):
                queue_fitting(collection)
                self._checked[collection.pk] = state


def seconds_to_fit(collection: Collection, settings: FitSettings) -> dict[tuple[int, str], float]:
    """By image id and source."""
    regions = settings.regions if isinstance(settings.regions, int) else USUAL_REGIONS
    steps = regions * settings.chains * settings.sweeps
    if settings.regions == "auto":
        steps += STEPS_TO_CHOOSE_REGIONS
    viewings = viewings_in(collection).order_by()
    counts = viewings.values_list("image", "source").annotate(Count("fixations"))
    return {(image, source): count * steps / STEPS_A_SECOND for image, source, count in counts}
