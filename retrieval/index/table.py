"""Many images' vectors side by side, for an exact scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cbir.regions.features.regions import Floats, Regions, unit_length


@dataclass(frozen=True)
class Vectors:
    rows: Any
    """(n, dimensions), as an array or a SciPy CSR array."""

    @staticmethod
    def stack(parts: Sequence[Any]) -> "Vectors":
        is_sparse = sparse.issparse(parts[0])
        return Vectors(sparse.vstack(parts, format="csr") if is_sparse else np.vstack(parts))

    @cached_property
    def squared_lengths(self) -> Floats:
        return np.asarray((self.rows * self.rows).sum(axis=1))

    def take(self, rows: slice | list[int]) -> Floats:
        """As an ordinary array."""
        return self.rows[rows].toarray() if sparse.issparse(self.rows) else self.rows[rows]

    def products_with(self, queries: Floats) -> Floats:
        """(queries, n) dot products."""
        return np.ascontiguousarray((self.rows @ queries.astype(self.rows.dtype).T).T)

    def distances_to(self, queries: Floats) -> Floats:
        """(queries, n) Euclidean distances."""
        squares = self.squared_lengths - 2 * self.products_with(queries)
        return root(squares + (queries * queries).sum(axis=1)[:, None])


def root(squares: Floats) -> Floats:
    """Rounding can take a square that should be 0 below it."""
    return np.sqrt(np.maximum(squares, 0))


@dataclass(frozen=True)
class RegionTable:
    """One or more images."""

    regions: Vectors
    """Every image's regions, one image after another."""
    region_counts: NDArray[np.intp]
    wholes: Vectors

    @staticmethod
    def of(images: Sequence[Regions], *, as_sparse: bool = False) -> "RegionTable":
        store = sparse.csr_array if as_sparse else np.asarray
        return RegionTable(
            Vectors(store(np.vstack([image.vectors for image in images]))),
            np.array([len(image) for image in images]),
            Vectors(store(np.vstack([image.whole for image in images]))),
        )

    @staticmethod
    def of_integers(images: NDArray[np.int8]) -> "RegionTable":
        """From (images, regions + 1, dimensions), the whole image last, brought to unit length."""
        count, rows, width = images.shape
        regions = unit_length(images[:, :-1].astype(np.float32)).reshape(-1, width)
        wholes = unit_length(images[:, -1].astype(np.float32))
        return RegionTable(Vectors(regions), np.full(count, rows - 1), Vectors(wholes))

    @staticmethod
    def stack(tables: Sequence["RegionTable"]) -> "RegionTable":
        return RegionTable(
            Vectors.stack([table.regions.rows for table in tables]),
            np.concatenate([table.region_counts for table in tables]),
            Vectors.stack([table.wholes.rows for table in tables]),
        )

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return np.cumsum(self.region_counts) - self.region_counts

    def rows_of(self, image: int) -> slice:
        return slice(self.starts[image], self.starts[image] + self.region_counts[image])

    def take(self, images: Sequence[int]) -> "RegionTable":
        """These images in this order. One may come twice."""
        counts = self.region_counts[images]
        shifts = self.starts[images] - (np.cumsum(counts) - counts)
        rows = np.repeat(shifts, counts) + np.arange(counts.sum())
        return RegionTable(
            Vectors(self.regions.rows[rows]), counts, Vectors(self.wholes.rows[list(images)])
        )

    def smallest_per_image(self, by_region: Floats) -> Floats:
        """(..., images) from (..., regions)."""
        return np.minimum.reduceat(by_region, self.starts, axis=-1)
