"""While the server runs: builds and merges the index files of large collections."""

import multiprocessing
import shutil
import time
from multiprocessing.process import BaseProcess
from typing import Any

from cbir.library.models import Collection
from retrieval.vector_store.compaction import tidy_apart
from retrieval.vector_store.index_paths import folder_of, indexes_folder, large_spaces

REST_SECONDS = 30
"""Between the starts of two runs, however fast photos come, and also after a failure."""


class Tending:
    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self._rest_until = 0.0
        self._sizes: dict[int, tuple[int, int]] = {}
        """By collection: its revision, and its images then."""

    def on_sweep(self, serves_pages: bool = True, **_: Any) -> None:
        if not serves_pages:  # Nobody searches on this machine.
            return
        if time.monotonic() < self._rest_until or (self._process and self._process.is_alive()):
            return
        folders = list(indexes_folder().glob("*"))
        collections = list(Collection.objects.all())
        for unused in set(folders).difference(map(folder_of, collections)):
            shutil.rmtree(unused, ignore_errors=True)
        if due := [each.pk for each in collections if self._is_due(each)]:
            # A process of its own keeps the memory, and the interpreter's lock, from searches.
            context = multiprocessing.get_context("spawn")
            self._process = context.Process(target=tidy_apart, args=[due], daemon=True)
            self._process.start()
            self._rest_until = time.monotonic() + REST_SECONDS

    def _is_due(self, collection: Collection) -> bool:
        revision, images = self._sizes.get(collection.pk, (-1, 0))
        if revision != collection.revision:
            images = collection.images.count()
            self._sizes[collection.pk] = collection.revision, images
        spaces = large_spaces(collection, images)
        if not spaces:
            return False
        from retrieval.vector_store.index_files import IndexFolder

        return any(IndexFolder.of(collection, space).is_due(collection) for space in spaces)
