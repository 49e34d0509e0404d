"""While the server runs: keeps trying for the model, and indexes whatever lacks a descriptor."""

import logging
import threading
import time
from typing import Any

from django.conf import settings

from cbir.jobs.heartbeat import kinds_with_equipped_workers
from cbir.jobs.models import unfinished_jobs
from cbir.library.models import Collection
from cbir.regions.encoder_store import encoder_is_ready, local_weights, prepare_encoder
from cbir.regions.indexing import JOB_KIND, queue_indexing

logger = logging.getLogger(__name__)

RETRY_DOWNLOAD_SECONDS = 300
EXIT_SECONDS = 2


class CatchUp:
    def __init__(self) -> None:
        self._attempt: threading.Thread | None = None
        self._retry_at = 0.0
        self._weights_tried: list[tuple[int, float]] = []
        self._checked: dict[int, tuple[int, bool, bool]] = {}

    def on_sweep(self, **_: Any) -> None:
        ready = encoder_is_ready()
        if not ready:
            self._try_for_model()
        # Workers that had no model when this last looked may have one now.
        workers_are_ready = JOB_KIND in kinds_with_equipped_workers()
        for collection in Collection.objects.all():
            state = collection.revision, ready, workers_are_ready
            if self._checked.get(collection.pk) != state and not unfinished_jobs(
                collection.job_subject
            ):
                queue_indexing(collection, resume=False)
                self._checked[collection.pk] = state

    def _try_for_model(self) -> None:
        """At once when the weights on disk change, and otherwise every few minutes."""
        if self._attempt and self._attempt.is_alive():
            return
        weights = [(path.stat().st_size, path.stat().st_mtime) for path in local_weights()]
        if weights != self._weights_tried or time.monotonic() >= self._retry_at:
            self._weights_tried = weights
            self._retry_at = time.monotonic() + RETRY_DOWNLOAD_SECONDS
            self._attempt = threading.Thread(target=_prepare_in_background, daemon=True)
            self._attempt.start()


def _prepare_in_background() -> None:
    try:
        prepare_encoder(apart=True)
    except Exception as error:
        # A server that is stopping ends the build, which is no fault.
        threading.main_thread().join(EXIT_SECONDS)
        if threading.main_thread().is_alive():
            cause = f"{type(error).__name__}: {error}"
            logger.warning(
                "The image model could not be set up. %s", cause, exc_info=settings.DEBUG
            )
