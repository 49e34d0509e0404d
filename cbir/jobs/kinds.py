"""Each kind of job: how the jobs pages speak of it, and which workers take it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Q, QuerySet

from cbir.jobs.models import Job


class Queue(StrEnum):
    IMPORTS = "imports"
    """Adding and deleting photos and gaze."""
    ANALYSIS = "analysis"
    """Evaluations, fits, learning, and all that uses the text model."""

    @property
    def in_broker(self) -> str:
        return f"lookalike-{self}"

    def jobs(self) -> QuerySet[Job]:
        analysis = Q(kind__in=[name for name in KINDS if KINDS[name].queue is Queue.ANALYSIS])
        return Job.objects.filter(analysis if self is Queue.ANALYSIS else ~analysis)


@dataclass(frozen=True)
class Kind:
    title: str
    unit: str = "step"
    cancellable: bool = False
    """Only if nothing is left half done, or undone though it was promised, when it stops."""
    queue: Queue = Queue.IMPORTS
    is_awaited: bool = False
    """Whether a person waits for it to go on. It goes first, and may run beside another batch."""
    is_equipped: Callable[[], bool] = lambda: True
    """Whether this machine has the model for it. If not, it leaves it to a worker that has."""


KINDS: dict[str, Kind] = {}
"""Each app adds its own, beside its handlers."""


def kind_named(name: str) -> Kind:
    return KINDS.get(name) or Kind(name.replace("-", " ").capitalize())
