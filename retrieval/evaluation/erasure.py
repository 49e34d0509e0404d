"""The runs that go with erased gaze, or with a collection."""

from functools import partial
from typing import Any

from cbir.lib.wording import count_of, some_of
from cbir.library.models import Collection
from gaze.erasure.service import Derived, Erasure
from retrieval.evaluation.jobs import stop_run
from retrieval.evaluation.models import Run

WITHDRAWN = "Its results were deleted, because a viewer who was part of them has been removed."


def derived_runs(erasure: Erasure, **_: Any) -> list[Derived]:
    """A viewer who was renamed since a run can no longer be traced, so that run goes too."""
    runs = erasure.collection.runs.exclude(viewers=[]).only("collection", "viewers").order_by("pk")
    going = [run for run in runs if not erasure.remaining_viewers.issuperset(run.viewers)]
    if not going:
        return []
    names = some_of([str(run) for run in going], 10)
    description = f"The results of {count_of(len(going), 'evaluation run')}: {names}"
    return [Derived(description, partial(_withdraw, going))]


def _withdraw(runs: list[Run]) -> None:
    """Pooled rankings and controls draw on every viewer, so no part can be kept."""
    for run in runs:
        stop_run(run, WITHDRAWN)
        record = run.record.model_copy(update={"data": {}, "sections": {}})
        Run.objects.filter(pk=run.pk).update(viewers=[], record_json=record.model_dump(mode="json"))


def runs_in(collection: Collection, **_: Any) -> list[str]:
    runs = collection.runs.count()
    return [count_of(runs, "evaluation run")] if runs else []
