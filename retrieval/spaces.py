"""Stored vectors, as a method compares them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.regions.features.histograms import square_root
from cbir.regions.features.learned import REGIONS
from cbir.regions.features.packing import unpack_counts, unpack_mask
from cbir.regions.features.regions import Floats, Regions
from cbir.regions.models import Description, Descriptor
from retrieval.index.table import RegionTable


class Packed(NamedTuple):
    packed_mask: bytes
    vectors: bytes


@dataclass(frozen=True)
class Space:
    descriptor: Descriptor
    square_roots: bool = False

    @property
    def is_learned(self) -> bool:
        return self.descriptor != Descriptor.HISTOGRAMS

    @property
    def name(self) -> str:
        return self.descriptor.value

    def vectors(self, stored: Floats) -> Floats:
        return square_root(stored) if self.square_roots else stored

    def regions(self, stored: Regions) -> Regions:
        return Regions(stored.mask, self.vectors(stored.vectors), self.vectors(stored.whole))

    def stored(self, digests: Sequence[str]) -> dict[str, Packed]:
        """Those that are described, by digest."""
        rows = Description.objects.filter(descriptor=self.descriptor, original__in=digests)
        return {
            digest: Packed(bytes(mask), bytes(vectors))
            for digest, mask, vectors in rows.values_list("original", "mask", "vectors")
        }

    def table(self, images: Sequence[Packed]) -> RegionTable:
        if self.is_learned:
            return RegionTable.of_integers(self.integers(images))
        counts = (unpack_counts(unpack_mask(each.packed_mask), each.vectors) for each in images)
        return RegionTable.of([self.regions(each.as_regions()) for each in counts], as_sparse=True)

    def integers(self, images: Sequence[Packed]) -> NDArray[np.int8]:
        """Of a learned space: (images, regions + 1, dimensions), the whole image last."""
        joined = b"".join(each.vectors for each in images)
        return np.frombuffer(joined, np.int8).reshape(len(images), REGIONS + 1, -1)
