"""Whether a worker is alive. The embedded broker cannot ping one, so each keeps a row fresh."""

import logging
import time
from datetime import timedelta

from django.db import DatabaseError, connection
from django.utils import timezone

from cbir.jobs.claims import LEASE, THIS_PROCESS
from cbir.jobs.models import Heartbeat

logger = logging.getLogger(__name__)

BEAT_SECONDS = 10


def keep_beating() -> None:
    while True:
        try:
            beat()
        except DatabaseError as error:
            logger.warning("A worker could not record that it is alive: %s", error)
            connection.close()
        time.sleep(BEAT_SECONDS)


def beat() -> None:
    now = timezone.now()
    if not Heartbeat.objects.filter(pk=THIS_PROCESS).update(at=now):
        Heartbeat.objects.create(pk=THIS_PROCESS, at=now)
        Heartbeat.objects.filter(at__lt=now - timedelta(days=1)).delete()


def sign_off() -> None:
    Heartbeat.objects.filter(pk=THIS_PROCESS).delete()


def live_workers() -> int:
    return Heartbeat.objects.filter(at__gte=timezone.now() - LEASE).count()
