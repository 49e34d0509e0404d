"""Which workers are alive. The embedded broker cannot ping one, so each keeps a row fresh."""

import logging
import time
from datetime import timedelta

from django.db import Error, connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from cbir.jobs.claims import LEASE, THIS_PROCESS
from cbir.jobs.kinds import KINDS, Kind, Queue
from cbir.jobs.models import Heartbeat

logger = logging.getLogger(__name__)

BEAT_SECONDS = 10


def keep_beating(queues: list[Queue]) -> None:
    while True:
        try:
            beat(queues)
        except Error as error:
            logger.warning("A worker could not record that it is alive: %s", error)
            connection.close()
        time.sleep(BEAT_SECONDS)


def beat(queues: list[Queue] | None = None) -> None:
    queues = queues or list(Queue)
    equipped = [name for name, kind in KINDS.items() if kind.queue in queues and kind.is_equipped()]
    values = {"at": Now(), "queues": queues, "equipped_for": equipped}
    if not Heartbeat.objects.filter(pk=THIS_PROCESS).update(**values):
        Heartbeat.objects.create(pk=THIS_PROCESS, **values)
        Heartbeat.objects.filter(at__lt=Now() - timedelta(days=1)).delete()


def sign_off(process: str = THIS_PROCESS) -> None:
    Heartbeat.objects.filter(pk=process).delete()


def live_workers() -> int:
    return _alive().count()


def workers_by_queue() -> dict[Queue, int]:
    served = list(_alive().values_list("queues", flat=True))
    return {queue: sum(queue in own for own in served) for queue in Queue}


def kinds_with_equipped_workers() -> set[str]:
    return {kind for own in _alive().values_list("equipped_for", flat=True) for kind in own}


def is_equipped_anywhere(kind: Kind) -> bool:
    """The leader queues work for every machine, and may lack a model that a worker has."""
    return kind.is_equipped() or kind.name in kinds_with_equipped_workers()


def _alive() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(at__gte=Now() - LEASE)
