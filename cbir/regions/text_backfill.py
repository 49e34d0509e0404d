"""While the server runs: gets this machine the text model, and describes the photos added since."""

import multiprocessing
import time
from multiprocessing.process import BaseProcess
from typing import Any

from cbir.jobs.models import unfinished_jobs
from cbir.library.models import Collection
from cbir.regions.text_indexing import queue_text, text_subject
from cbir.regions.text_model import text_model_is_ready
from cbir.regions.text_model_process import prepare_alone

RETRY_SECONDS = 300


class TextCatchUp:
    def __init__(self) -> None:
        self._attempt: BaseProcess | None = None
        self._retry_at = 0.0
        self._checked: dict[int, tuple[int, bool]] = {}

    def on_sweep(self, **_: Any) -> None:
        collections = list(Collection.objects.filter(text_search__isnull=False))
        ready = text_model_is_ready()
        if collections and not ready:
            self._try_for_model()
        for collection in collections:
            state = collection.revision, ready
            if self._checked.get(collection.pk) != state and not any(
                map(unfinished_jobs, (collection.job_subject, text_subject(collection)))
            ):
                queue_text(collection)
                self._checked[collection.pk] = state

    def _try_for_model(self) -> None:
        """Not by a job, which another machine might take: this one must encode its queries."""
        if time.monotonic() >= self._retry_at and not (self._attempt and self._attempt.is_alive()):
            self._retry_at = time.monotonic() + RETRY_SECONDS
            context = multiprocessing.get_context("spawn")
            self._attempt = context.Process(target=prepare_alone, daemon=True)
            self._attempt.start()
