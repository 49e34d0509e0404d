"""A collection's jobs: progress, cause of failure, retry and cancel."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from cbir.api.errors import Refusal
from cbir.api.paging import Page, Paging, page_of
from cbir.jobs import control
from cbir.jobs.heartbeat import live_workers
from cbir.jobs.models import Job, State
from cbir.jobs.status import most_pressing_first, statuses_of
from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION
from cbir.library.models import Role

router = Router(tags=["Jobs"])

JOB = COLLECTION + "/jobs/{int:job_id}"


class Cause(BaseModel):
    cause: str
    items: int


class JobStanding(BaseModel):
    id: int
    kind: str
    title: str
    state: State
    done: int
    total: int
    unit: str
    causes: list[Cause] = Field(description="The commonest reasons why items stopped short.")
    can_cancel: bool
    can_retry: bool
    created_at: datetime


class Workers(BaseModel):
    alive: int


@router.get(COLLECTION + "/jobs", response=Page[JobStanding])
def list_jobs(request: HttpRequest, collection_id: int, paging: Query[Paging]) -> Page[JobStanding]:
    """Unfinished jobs, then those that can be retried, then the rest from the newest."""
    jobs = Job.objects.filter(scope=collection_for(request, collection_id, Role.VIEWER).job_subject)
    return page_of(request, most_pressing_first(jobs), paging, job_statuses)


@router.get(JOB, response=JobStanding)
def get_job(request: HttpRequest, collection_id: int, job_id: int) -> JobStanding:
    return _standing(_only(request, collection_id, job_id, Role.VIEWER))


@router.post(JOB + "/cancel", response=JobStanding)
def cancel_job(request: HttpRequest, collection_id: int, job_id: int) -> JobStanding:
    """For editors. A retry takes it up again."""
    job = _only(request, collection_id, job_id, Role.EDITOR)
    if not control.suspend(job, "Someone cancelled it through the API"):
        raise Refusal(409, "That job has ended already, or cannot be cancelled.")
    return _standing(job)


@router.post(JOB + "/retry", response=JobStanding)
def retry_job(request: HttpRequest, collection_id: int, job_id: int) -> JobStanding:
    """For editors. Queues again what failed or was cancelled."""
    job = _only(request, collection_id, job_id, Role.EDITOR)
    if not control.retry(job):
        raise Refusal(409, "That job has nothing to try again.")
    return _standing(job)


@router.get("/workers", response=Workers)
def count_workers(request: HttpRequest) -> Workers:
    """With none alive, jobs wait."""
    return Workers(alive=live_workers())


def job_statuses(jobs: list[Job]) -> list[JobStanding]:
    return [
        JobStanding(
            id=each.job.pk,
            kind=each.job.kind,
            title=each.kind.title,
            state=each.state,
            done=each.done,
            total=each.total,
            unit=each.kind.unit,
            causes=[Cause(cause=cause, items=items) for cause, items in each.causes],
            can_cancel=each.kind.cancellable and each.is_unfinished,
            can_retry=bool(each.causes),
            created_at=each.job.created_at,
        )
        for each in statuses_of(jobs)
    ]


def _only(request: HttpRequest, collection_id: int, job_id: int, needs: Role) -> QuerySet[Job]:
    jobs = Job.objects.filter(scope=collection_for(request, collection_id, needs).job_subject)
    return jobs.filter(pk=get_object_or_404(jobs, pk=job_id).pk)


def _standing(job: QuerySet[Job]) -> JobStanding:
    return job_statuses([get_object_or_404(job)])[0]
