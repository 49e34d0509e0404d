"""Brings an index up to a collection's revision, from the database."""

from collections.abc import Iterator

import numpy as np

from cbir.lib.chunking import chunks
from cbir.library.models import Collection, Image
from retrieval.index.candidates import Index
from retrieval.index.merging import LARGEST_SEGMENT
from retrieval.index.segment import Segment
from retrieval.vector_store.spaces import Space

READ_AT_ONCE = 2000


def changed_since(collection: Collection, revision: int) -> list[int]:
    changes = collection.image_changes.filter(revision__gt=revision)
    return sorted(changes.values_list("image_id", flat=True))


def without(index: Index, image_ids: list[int]) -> list[Segment]:
    ids = np.array(image_ids, np.int64)
    return [rest for segment in index.segments if len(rest := segment.without(ids))]


def segments_of(collection: Collection, image_ids: list[int], space: Space) -> Iterator[Segment]:
    """Those that it still has and that are described, in as few equal segments as will do."""
    count = len(image_ids) // (LARGEST_SEGMENT + 1) + 1
    for share in chunks(image_ids, -(-len(image_ids) // count) or 1):
        parts = [
            part for ids in chunks(share, READ_AT_ONCE) if (part := _read(collection, ids, space))
        ]
        if parts:
            yield Segment.merged(parts)


def _read(collection: Collection, image_ids: list[int], space: Space) -> Segment | None:
    # Asked for the collection too, SQLite would walk all of it.
    rows = Image.objects.filter(pk__in=image_ids).values_list("pk", "original", "collection")
    digests = {pk: digest for pk, digest, owner in rows if owner == collection.pk}
    stored = space.stored(list(digests.values()))
    described = {pk: stored[digest] for pk, digest in digests.items() if digest in stored}
    if not described:
        return None
    return Segment.of(list(described), space.integers(list(described.values())))
