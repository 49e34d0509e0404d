"""Keeps each collection's predictor in step with its gaze, by jobs."""

from functools import lru_cache
from time import monotonic
from typing import Any

from django.db import transaction

from cbir.jobs.heartbeat import kinds_with_equipped_workers
from cbir.jobs.models import Job, unfinished_jobs
from cbir.jobs.runner import run_until_done
from cbir.jobs.tasks import enqueue
from cbir.library.models import Collection
from cbir.regions.encoder_store import encoder_is_ready
from retrieval.prediction.examples import keep_patches, kept_patches
from retrieval.prediction.training import forget, learn, predictor_of
from retrieval.prediction.training_set import training_set_due

JOB_KIND = "attention-learning"
STEPS_A_BATCH = 8
REST_SECONDS = 60


def learning_subject(collection: Collection) -> str:
    return f"attention:{collection.pk}"


def queue_learning(collection: Collection) -> list[Job]:
    """Returns the jobs under way, which may be for an earlier state of the gaze."""
    training_data, stored = training_set_due(collection), predictor_of(collection)
    if training_data and stored and stored.key == training_data.key:
        return []
    if not (training_data and encoder_is_ready()):
        # A machine with no model must not undo the work of those that have it.
        if not training_data or JOB_KIND not in kinds_with_equipped_workers():
            forget(collection)
        return []
    kept = set(kept_patches().filter(image__collection=collection).values_list("image", flat=True))
    steps = [("encode", pk) for pk in training_data.viewings if pk not in kept]
    steps.append(("learn", collection.pk))
    subject = learning_subject(collection)
    with transaction.atomic():
        return unfinished_jobs(subject) or [
            enqueue(JOB_KIND, subject, steps, STEPS_A_BATCH, collection.job_subject)
        ]


def take_steps(steps: list[tuple[str, int]]) -> None:
    """Learning comes last. It encodes for itself what another worker has yet to finish."""
    for step, pk in steps:
        if step == "encode":
            keep_patches(pk)
        elif collection := Collection.objects.filter(pk=pk).first():
            learn(collection)


def learn_now(collection: Collection) -> None:
    """For a command: waits, with progress, until the predictor is that of the stored gaze."""
    run_until_done(unfinished_jobs(learning_subject(collection)), "Learning attention", "step")
    run_until_done(queue_learning(collection), "Learning attention", "step")


def learn_once(collection: Collection) -> None:
    """`learn_now`, for a batch of searches that must not each look through the gaze."""
    _learn_at(collection, collection.created_at, collection.revision)


@lru_cache(1)
def _learn_at(collection: Collection, *state: object) -> None:
    learn_now(collection)


class Relearner:
    """Looks at a collection after each change, but rests after a job: a study changes it often."""

    def __init__(self) -> None:
        self._checked: dict[int, object] = {}
        self._resting_until: dict[int, float] = {}

    def on_sweep(self, **_: Any) -> None:
        for collection in Collection.objects.all():
            state = collection.revision, encoder_is_ready()
            if self._checked.get(collection.pk) == state:
                continue
            if any(map(unfinished_jobs, (collection.job_subject, learning_subject(collection)))):
                continue
            if monotonic() >= self._resting_until.get(collection.pk, 0):
                if queue_learning(collection):
                    self._resting_until[collection.pk] = monotonic() + REST_SECONDS
                self._checked[collection.pk] = state
