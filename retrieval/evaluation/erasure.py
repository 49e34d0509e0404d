"""Takes the results from runs that used someone who is no longer in the collection."""

from collections import defaultdict
from typing import Any

from django.db import transaction

from gaze.models import ViewerRecord
from retrieval.evaluation.models import Run
from retrieval.evaluation.runs import stop_run

WITHDRAWN = "Its results were deleted, because a viewer who was part of them has been removed."


def on_record_deleted(**_: Any) -> None:
    """After the commit: placing a session again deletes its viewers, and then brings them back."""
    transaction.on_commit(withdraw_runs)


def withdraw_runs(**_: Any) -> None:
    """The sweep calls this too, in case a process died between the commit and the call."""
    runs = list(Run.objects.exclude(viewers=[]).only("collection", "viewers"))
    if not runs:
        return
    present = defaultdict(set)
    for collection_id, viewer in ViewerRecord.objects.values_list("session__collection", "viewer"):
        present[collection_id].add(viewer)
    for run in runs:
        if not present[run.collection_id].issuperset(run.viewers):
            _withdraw(run)


@transaction.atomic
def _withdraw(run: Run) -> None:
    """Pooled rankings and controls draw on every viewer, so no part can be kept."""
    stop_run(run, WITHDRAWN)
    record = run.record.model_copy(update={"data": {}, "sections": {}})
    Run.objects.filter(pk=run.pk).update(viewers=[], record_json=record.model_dump(mode="json"))
