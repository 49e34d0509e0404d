"""This process's copy of a collection's vectors, which catches up before each answer."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.library.models import Collection
from cbir.regions.box_histograms import described_boxes
from cbir.regions.describing import regions_of
from cbir.regions.features.packing import unpack_mask
from cbir.regions.features.regions import Floats, Mask, Regions, Size
from cbir.regions.features.saliency import objects_of
from cbir.regions.indexing import Coverage, coverage_of
from cbir.regions.models import Description, Descriptor
from gaze.analysis.importance import PRINTED_THRESHOLD_MS, dwell_importance
from gaze.formats.recording import Source
from gaze.stored import gaze_by_image
from retrieval.index.table import RegionTable
from retrieval.methods import Space
from retrieval.salient_objects import ObjectTable

COLLECTIONS_KEPT = 4
LOAD_CHUNK = 200


class Entry(NamedTuple):
    image_id: int
    name: str
    digest: str
    size: Size
    packed_mask: bytes

    @property
    def mask(self) -> Mask:
        return unpack_mask(self.packed_mask)


@dataclass(frozen=True)
class Snapshot:
    """The described images at one revision, in name order. Safe to share between threads."""

    revision: int
    entries: list[Entry]
    table: RegionTable
    _importances: dict[tuple[str | None, Source], Floats] = field(default_factory=dict)
    _objects: list[ObjectTable] = field(default_factory=list)
    _objects_lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def rows(self) -> dict[int, int]:
        """By image id."""
        return {entry.image_id: row for row, entry in enumerate(self.entries)}

    @cached_property
    def rows_by_name(self) -> dict[str, int]:
        return {entry.name: row for row, entry in enumerate(self.entries)}

    @cached_property
    def image_ids(self) -> NDArray[np.int64]:
        return np.array([entry.image_id for entry in self.entries])

    def salient_objects(self, collection: Collection) -> ObjectTable:
        """Of a snapshot of the histograms."""
        with self._objects_lock:
            if not self._objects:
                boxes = described_boxes(collection.images.all())
                found = (
                    objects_of(self._regions(row), entry.size, boxes.get(entry.image_id, []))
                    for row, entry in enumerate(self.entries)
                )
                self._objects.append(ObjectTable.of(found))
        return self._objects[0]

    def _regions(self, row: int) -> Regions:
        vectors = self.table.regions.rows[self.table.rows_of(row)].toarray()
        return Regions(self.entries[row].mask, vectors, whole=np.empty(0))

    def printed_importance(
        self, collection: Collection, task: str | None, source: Source
    ) -> Floats:
        """C_j of every region in the table, from the stored gaze of all viewers."""
        if (task, source) not in self._importances:
            importance = np.zeros(self.table.region_counts.sum())
            gaze = gaze_by_image(collection, task, source, PRINTED_THRESHOLD_MS)
            for row, entry in enumerate(self.entries):
                if entry.image_id in gaze:
                    importance[self.table.rows_of(row)] = dwell_importance(
                        entry.mask, entry.size, gaze[entry.image_id]
                    )
            self._importances[task, source] = importance
        return self._importances[task, source]


class LocalIndex:
    def __init__(self, collection_id: int) -> None:
        self._collection_id = collection_id
        self._lock = threading.Lock()
        self._coverage = -1, Coverage(0, 0, 0)
        self._snapshots: dict[Space, Snapshot] = {}

    def coverage(self) -> Coverage:
        collection = self._current()
        # An image stops waiting when its job gives up, and that is no change to the collection.
        if self._coverage[0] != collection.revision or self._coverage[1].awaiting_model:
            self._coverage = collection.revision, coverage_of(collection)
        return self._coverage[1]

    def snapshot(self, space: Space) -> Snapshot | None:
        """None while no image is described."""
        with self._lock:
            # The counter is read first, so a change made during loading is seen next time.
            collection = self._current()
            snapshot = self._snapshots.get(space)
            if snapshot is None or snapshot.revision != collection.revision:
                snapshot = _caught_up(snapshot, collection, space)
            if snapshot:
                self._snapshots[space] = snapshot
            return snapshot

    def _current(self) -> Collection:
        return Collection.objects.get(pk=self._collection_id)


def index_of(collection: Collection) -> LocalIndex:
    return _index(collection.pk, collection.created_at)


@lru_cache(COLLECTIONS_KEPT)
def _index(collection_id: int, created_at: datetime) -> LocalIndex:
    """`created_at` tells apart collections that have had the same id."""
    return LocalIndex(collection_id)


def _caught_up(old: Snapshot | None, collection: Collection, space: Space) -> Snapshot | None:
    """Only descriptions that `old` lacks are read from the database."""
    images = sorted(
        collection.images.values_list(
            "name", "pk", "original", "original__width", "original__height"
        )
    )
    tables = [old.table] if old else []
    held = [(entry.digest, entry.packed_mask) for entry in old.entries] if old else []
    new_digests = {image[2] for image in images} - {digest for digest, _ in held}
    for descriptions in _load(sorted(new_digests), space.descriptor):
        regions = [space.regions(regions_of(description)) for description in descriptions]
        tables.append(RegionTable.of(regions, as_sparse=space.descriptor == Descriptor.HISTOGRAMS))
        held += [(description.original_id, bytes(description.mask)) for description in descriptions]

    row_of = {digest: row for row, (digest, _) in enumerate(held)}
    entries = [
        Entry(image_id, name, digest, Size(width, height), held[row_of[digest]][1])
        for name, image_id, digest, width, height in images
        if digest in row_of
    ]
    if not entries:
        return None
    table = RegionTable.stack(tables).take([row_of[entry.digest] for entry in entries])
    return Snapshot(collection.revision, entries, table)


def _load(digests: list[str], descriptor: Descriptor) -> Iterator[list[Description]]:
    described = Description.objects.filter(descriptor=descriptor)
    for start in range(0, len(digests), LOAD_CHUNK):
        if chunk := list(described.filter(original__in=digests[start : start + LOAD_CHUNK])):
            yield chunk
