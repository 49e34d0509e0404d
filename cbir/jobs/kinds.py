"""A kind of job. Each app declares its own in its `jobs.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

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
    name: str
    """Stored with each job, so it never changes."""
    handler: Callable[[list[Any]], None]
    """Takes one batch's items, as JSON gives them back. It may get the same ones again."""
    title: str
    unit: str = "step"
    batch_size: int = 1
    cancellable: bool = False
    """Only if nothing is left half done, or undone though it was promised, when it stops."""
    queue: Queue = Queue.IMPORTS
    is_awaited: bool = False
    """Whether a person waits for it to go on. It goes first, and may run beside another batch."""
    is_equipped: Callable[[], bool] = lambda: True
    """Whether this machine has the model for it. If not, it leaves it to a worker that has."""


KINDS: dict[str, Kind] = {}
"""By name: every `Kind` at the top level of an installed app's `jobs.py`."""


def handle(name: str, items: list[Any]) -> None:
    KINDS[name].handler(items)


def kind_named(name: str) -> Kind:
    """Another version may have stored a kind that this one lacks. Its batches fail."""
    return KINDS.get(name) or Kind(name, partial(handle, name), name.replace("-", " ").capitalize())
