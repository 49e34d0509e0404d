"""Reads stored attention for any viewer, task or crowd."""

from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.lib.wording import some_of
from cbir.library.models import Collection, Image
from gaze.formats.recording import Source
from gaze.models import Fixation, Viewing


@dataclass(frozen=True)
class StoredGaze:
    source: Source
    viewers: list[str]
    fixations: Floats
    """(n, 3) x, y and milliseconds, one viewing after another."""
    viewing_ids: list[int]


def viewings_of(image: Image) -> QuerySet[Viewing]:
    """Those that count: not excluded, and with a fixation on the image."""
    return image.viewings.filter(excluded=False, fixations__position=0)


def gaze_on(
    image: Image, viewer: str | None = None, task: str | None = None, source: Source | None = None
) -> StoredGaze | None:
    """The chosen viewings, pooled, from one source: the most direct, unless one is named.

    None if the image has none and nothing was asked for by name.
    """
    asked = {"viewer": viewer, "task": task, "source": source and source.value}
    asked = {name: value for name, value in asked.items() if value is not None}
    viewings = list(viewings_of(image).filter(**asked))
    if not viewings:
        if asked:
            raise UserError(_nothing_matches(image, asked))
        return None
    source = next(s for s in Source if any(viewing.source == s for viewing in viewings))
    viewings = [viewing for viewing in viewings if viewing.source == source]
    rows = Fixation.objects.filter(viewing__in=viewings).order_by("viewing", "position")
    return StoredGaze(
        source,
        sorted({viewing.viewer for viewing in viewings}),
        np.array(rows.values_list("x", "y", "duration_ms")),
        [viewing.pk for viewing in viewings],
    )


def gaze_by_image(
    collection: Collection, task: str | None, source: Source, longer_than_ms: float
) -> dict[int, Floats]:
    """Each image's (n, 3) fixations, pooled over viewers, by image id."""
    fixations = Fixation.objects.filter(
        viewing__session__collection=collection,
        viewing__source=source.value,
        viewing__excluded=False,
        duration_ms__gt=longer_than_ms,
    )
    if task is not None:
        fixations = fixations.filter(viewing__task=task)
    columns = "viewing__image_id", "x", "y", "duration_ms"
    rows = np.array(fixations.order_by(columns[0]).values_list(*columns)).reshape(-1, 4)
    image_ids, starts = np.unique(rows[:, 0].astype(int), return_index=True)
    return dict(zip(image_ids.tolist(), np.split(rows[:, 1:], starts)[1:], strict=True))


def require_task(collection: Collection, task: str) -> None:
    viewings = Viewing.objects.filter(session__collection=collection)
    if not viewings.filter(task=task).exists():
        tasks = sorted(viewings.exclude(task="").values_list("task", flat=True).distinct())
        known = some_of(tasks, 20) or "none"
        raise UserError(f"{collection} has no gaze for task {task!r}. Its tasks: {known}.")


def _nothing_matches(image: Image, asked: dict[str, str | None]) -> str:
    wanted = " and ".join(f"{name} {value!r}" for name, value in asked.items())
    if image.viewings.filter(**asked).exists():
        return f"The gaze on {image} for {wanted} is all off the image, or excluded."
    message = f"{image} has no stored gaze for {wanted}."
    for name in asked:
        if known := sorted(set(viewings_of(image).values_list(name, flat=True)) - {""}):
            message += f" Its {name}s: {some_of(known, 20)}."
    return message
