"""The fits, reports and relevance models that go with erased gaze."""

from typing import Any

from django.db.models import QuerySet

from cbir.lib.wording import count_of
from cbir.library.bin.deleted_collections import images_with_deleted
from cbir.library.models import Collection
from gaze.erasure.service import Derived, Erasure
from gaze.formats.recording import Source
from gaze.targets.models import Report, StoredModel, TargetFit, Training

_REPORT_NAMES = {
    Report.Kind.COMPARISON: "The comparison of tasks",
    Report.Kind.RELEVANCE: "The table of relevance scores",
}


def derived_fits(erasure: Erasure, **_: Any) -> list[Derived]:
    """A fit is made of its viewers' gaze, so even a pinned one goes."""
    images = images_with_deleted(erasure.collection)
    fits = TargetFit.objects.filter(image__in=images, source__in=erasure.sources)
    rows = fits.values_list("pk", "pinned", "used")
    going = {pk: pinned for pk, pinned, used in rows if erasure.reaches(used)}
    description = f"The targets of {count_of(len(going), 'photo')}"
    if pinned := sum(going.values()):
        description += f", {pinned:,} of them pinned"
    return Derived.of_rows(fits, list(going), description)


def derived_reports(erasure: Erasure, **_: Any) -> list[Derived]:
    """A report pools all of a source's viewers."""
    reports = erasure.collection.target_reports.filter(source__in=erasure.sources)
    return [
        Derived(
            f"{_REPORT_NAMES[Report.Kind(kind)]}, from the {Source(source).label}",
            reports.filter(kind=kind, source=source).delete,
        )
        for kind, source in sorted(set(reports.values_list("kind", "source")))
    ]


def derived_models(erasure: Erasure, **_: Any) -> list[Derived]:
    trainings = erasure.collection.trainings.filter(source__in=erasure.sources)
    going = [pk for pk, used in trainings.values_list("pk", "used") if erasure.reaches(used)]
    models = StoredModel.objects.filter(training__in=going)
    units = sorted(models.filter(collection=erasure.collection).values_list("unit", flat=True))
    parts = [f"The relevance model for {' and for '.join(units)}"] if units else []
    description = ". ".join(parts + _copies(models, erasure.collection))
    return Derived.of_rows(Training.objects.all(), going, description)


def copies_elsewhere(collection: Collection, **_: Any) -> list[str]:
    """For the pages that delete a whole collection."""
    return _copies(StoredModel.objects.filter(training__collection=collection), collection)


def _copies(models: QuerySet[StoredModel], collection: Collection) -> list[str]:
    """The other collections are not named, since the reader may not be a member of them."""
    count = models.exclude(collection=collection).values("collection").distinct().count()
    if not count:
        return []
    return [f"Copies of its relevance models in {count_of(count, 'other collection')}"]
