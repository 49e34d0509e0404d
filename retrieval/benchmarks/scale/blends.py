"""Makes up many images from a few real ones. The queries' photos are never among those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbir.lib.chunking import chunks
from cbir.lib.errors import UserError
from cbir.library.models import Collection, Image
from retrieval.evaluation.queries import evenly_spaced
from retrieval.vector_store.snapshot import LOAD_CHUNK
from retrieval.vector_store.spaces import Packed, Space

MAX_QUERIES = 100
MIN_PHOTOS = 10
MAX_SOURCES = 20_000


@dataclass(frozen=True)
class Photos:
    queries: list[Image]
    sources: list[Image]
    stored: dict[str, Packed]
    """By digest."""

    @staticmethod
    def of(collection: Collection, space: Space) -> "Photos":
        """A file that has several names counts once."""
        listed = collection.images.select_related("original").order_by("name")
        images = {image.original_id: image for image in evenly_spaced(list(listed), MAX_SOURCES)}
        stored: dict[str, Packed] = {}
        for digests in chunks(list(images), LOAD_CHUNK):
            stored |= space.stored(digests)
        described = [image for digest, image in images.items() if digest in stored]
        if len(described) < MIN_PHOTOS:
            raise UserError(
                f"{collection} needs {MIN_PHOTOS} photos that are indexed with {space.name}."
            )
        queries = evenly_spaced(described, min(MAX_QUERIES, len(described) // 5))
        held_out = set(queries)
        return Photos(queries, [image for image in described if image not in held_out], stored)

    def packed(self, images: Sequence[Image]) -> list[Packed]:
        return [self.stored[image.original_id] for image in images]


def blended(real: NDArray[np.int8], count: int, seed: int) -> NDArray[np.int8]:
    """(count, regions + 1, dimensions). Each is 50 to 100% one photo and the rest another.

    A region is blended with a random region of the other photo, and the whole with its whole.
    """
    random, rows = np.random.default_rng(seed), real.shape[1]
    scales = 1 / np.sqrt(np.einsum("irk,irk->ir", real, real, dtype=np.float32))
    made = np.empty((count, *real.shape[1:]), np.int8)
    for start in range(0, count, 100):
        part = made[start : start + 100]
        one, other = random.integers(len(real), size=(2, len(part)))
        partners = np.tile(np.arange(rows), (len(part), 1))
        partners[:, :-1] = random.permuted(partners[:, :-1], axis=1)
        share, paired = random.uniform(0.5, 1, (len(part), 1)), (other[:, None], partners)
        mixed = real[one] * (share * scales[one]).astype(np.float32)[..., None]
        mixed += real[paired] * ((1 - share) * scales[paired]).astype(np.float32)[..., None]
        mixed *= 127 / np.abs(mixed).max(axis=2, keepdims=True)
        part[:] = np.rint(mixed)
    return made
