from functools import lru_cache

from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from cbir.jobs.models import progress_of, unfinished_jobs
from cbir.library.access import collection_for
from cbir.library.models import Collection, Original, Role
from cbir.regions.coverage import coverage_of
from cbir.regions.encoders.dinov2 import IMAGE_MODEL, NO_MODEL_NOTICE
from cbir.regions.jobs import count_cancelled, stuck_images

FAILURES_SHOWN = 200


def status(request: HttpRequest, collection_id: int) -> HttpResponse:
    """A fragment with size, index state and failures. It asks for itself until indexing ends."""
    is_dismissal = request.method == "POST"
    collection = collection_for(
        request, collection_id, Role.EDITOR if is_dismissal else Role.VIEWER
    )
    if is_dismissal:
        collection.failed_files.all().delete()
    jobs = unfinished_jobs(collection.job_subject)
    stuck = stuck_images(collection)
    failed = collection.failed_files.values_list("name", "cause")
    failure_count = failed.count() + len(stuck)
    coverage = coverage_of(collection)
    cancelled = count_cancelled(collection)
    is_at = None if jobs else collection.revision  # Indexing raises it, and changes no file.
    context = {
        "collection": collection,
        "byte_count": _byte_count(collection, (collection.created_at, coverage.images, is_at)),
        "coverage": coverage,
        "progress": progress_of(jobs) if jobs else None,
        "cancelled": cancelled,
        "unsettled": coverage.learned + len(stuck) + cancelled < coverage.images,
        "notice": "" if IMAGE_MODEL.is_ready() else NO_MODEL_NOTICE,
        "failures": [*failed[:FAILURES_SHOWN], *stuck][:FAILURES_SHOWN],
        "may_dismiss": failure_count > len(stuck) and collection.is_editable_by(request.user),
        "failure_count": failure_count,
    }
    return render(request, "regions/status.html", context)


@lru_cache(32)
def _byte_count(collection: Collection, state: object) -> int:
    files = Original.objects.filter(pk__in=collection.images.values("original"))
    return files.aggregate(total=Sum("byte_count", default=0))["total"]
