"""A process in which a command tries work that has killed a worker before, and survives it."""

import multiprocessing
import os
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

import django
from django.utils.module_loading import import_string


class Crash(Exception):
    pass


class Quarantine:
    """One batch at a time, so that a crash names its cause."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None

    def handle(self, kind: str, items: list[Any]) -> None:
        with self._turn:
            spawning = multiprocessing.get_context("spawn")
            self._pool = self._pool or ProcessPoolExecutor(1, spawning, _set_up)
            try:
                self._pool.submit(_handle, kind, items).result()
            except BrokenExecutor as error:
                self.close()
                raise Crash from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _set_up() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    django.setup()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _handle(kind: str, items: list[Any]) -> None:
    import_string("cbir.jobs.runner.handle")(kind, items)  # Django is set up only by now.
