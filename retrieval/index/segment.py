"""Some images' vectors in int8, which are scored exactly, or estimated from their codes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir.lib.geometry import Floats
from retrieval.index import kernels
from retrieval.index.kernels import LANES, TABLE_UNIT
from retrieval.index.query import INTEGER_UNIT, IndexQuery

Ids = NDArray[np.int64]
Rows = NDArray[np.intp]

REGION_CODE = kernels.REGION_STAGES, 512
WHOLE_CODE = kernels.WHOLE_STAGES, 256
"""Stages, and entries a stage. All the entries, times LANES, must be numbered by a uint16."""
TABLE_BYTES = 2**16 + LANES
"""No uint16 offset reads past it, not even a damaged one."""


class Damaged(Exception):
    """The index is not as it was written."""

    def __init__(self, cause: str, segment: str = "") -> None:
        super().__init__(cause)
        self.segment = segment


@dataclass(frozen=True)
class Code:
    entries: NDArray[np.int8]
    """(entries, dimensions)"""
    scales: NDArray[np.float32]
    offsets: NDArray[np.uint16]
    """(images, rows * stages): entries' numbers, times LANES."""

    @staticmethod
    def of(vectors: NDArray[np.int8], stages: int, size: int) -> "Code":
        from retrieval.index.quantisation import quantise

        entries, numbers = quantise(vectors, stages, size)
        scales = np.abs(entries).max(axis=1).clip(1e-9) / 127
        integers = np.rint(entries / scales[:, None]).astype(np.int8, order="C")
        return Code(integers, scales.astype(np.float32), numbers * np.uint16(LANES))

    def add_estimates(
        self, wanted: IndexQuery, which: range, kernel: Any, distances: Floats
    ) -> None:
        """For the vectors `which` of `wanted`."""
        for start in which[::LANES]:
            lanes = slice(start, min(start + LANES, which.stop))
            used = lanes.stop - start
            cosines = kernels.products(*_read_only(self.entries), wanted.integers[lanes])
            cosines *= self.scales[:, None] * (TABLE_UNIT / INTEGER_UNIT)
            table = np.zeros(TABLE_BYTES, np.int8)
            table.reshape(-1, LANES)[: len(cosines), :used] = np.rint(cosines).clip(-127, 127)
            weights, floors = np.zeros(LANES, np.float32), np.zeros(LANES, np.int8)
            weights[:used] = wanted.weights[lanes]
            floors[:used] = np.rint((1 - wanted.reaches[lanes] ** 2 / 2) * TABLE_UNIT)
            kernel(*_read_only(self.offsets), table, weights, floors, distances)


@dataclass(frozen=True, eq=False)
class Segment:
    ids: Ids
    """Rising."""
    vectors: NDArray[np.int8]
    """(images, regions + 1, dimensions), the whole image last."""
    scales: NDArray[np.float32]
    """(images, regions + 1): what brings each row to unit length."""
    checksums: NDArray[np.int32]
    """Of each image's vectors, which are too many to check before they are used."""
    region_code: Code | None = None
    whole_code: Code | None = None
    gone: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows of images that were since deleted or changed."""
    name: str = ""
    """Of its folder, if it is stored."""

    @staticmethod
    def of(ids: Any, vectors: NDArray[np.int8]) -> "Segment":
        order = np.argsort(ids)
        vectors = vectors[order]
        squares = np.einsum("irk,irk->ir", vectors, vectors, dtype=np.int32)
        scales = (1 / np.sqrt(squares.clip(1))).astype(np.float32)
        nothing = np.empty((0, vectors.shape[2]), np.int16)
        checksums = _read(vectors, scales, np.arange(len(order)), nothing, nothing)[1]
        return Segment(np.asarray(ids, np.int64)[order], vectors, scales, checksums)

    @staticmethod
    def merged(parts: "list[Segment]") -> "Segment":
        """Without their gone images, and without codes."""
        ids = np.concatenate([part.ids[part.present] for part in parts])
        places = np.split(ids.argsort().argsort(), np.cumsum([len(part) for part in parts]))
        arrays = []
        for name in ("ids", "vectors", "scales", "checksums"):
            first = getattr(parts[0], name)
            arrays.append(np.empty((len(ids), *first.shape[1:]), first.dtype))
            for part, rows in zip(parts, places, strict=False):
                whole = getattr(part, name)
                arrays[-1][rows] = whole[part.present] if len(part.gone) else whole
        return Segment(arrays[0], arrays[1], arrays[2], arrays[3])

    def __len__(self) -> int:
        return len(self.ids) - len(self.gone)

    @cached_property
    def present(self) -> Rows:
        return np.delete(np.arange(len(self.ids)), self.gone)

    def rows_of(self, ids: Ids) -> Rows:
        """Those of `ids` that it holds, gone or not."""
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return rows[self.ids[rows] == ids]

    def without(self, ids: Ids) -> "Segment":
        rows = self.rows_of(ids)
        return replace(self, gone=np.union1d(self.gone, rows)) if len(rows) else self

    def coded(self) -> "Segment":
        return replace(
            self,
            region_code=Code.of(self.vectors[:, :-1], *REGION_CODE),
            whole_code=Code.of(self.vectors[:, -1:], *WHOLE_CODE),
            name="",
        )

    def estimates(self, wanted: IndexQuery) -> Floats:
        """Of every row's distance."""
        assert self.region_code
        assert self.whole_code
        distances, regions = np.zeros(len(self.ids), np.float32), len(wanted.regions)
        self.region_code.add_estimates(
            wanted, range(regions), kernels.add_region_estimates, distances
        )
        self.whole_code.add_estimates(
            wanted, range(regions, len(wanted.weights)), kernels.add_whole_estimates, distances
        )
        return distances

    def cosines(self, wanted: IndexQuery, rows: Rows) -> Floats:
        """(rows, wanted's vectors), to about 1e-5."""
        regions, wholes = np.split(wanted.integers, [len(wanted.regions)])
        products, checksums = _read(self.vectors, self.scales, rows, regions, wholes)
        if (checksums != self.checksums[rows]).any():
            raise Damaged(f"the vectors of {self.name} have changed", self.name)
        return products * np.float32(1 / INTEGER_UNIT)


def _read(*arrays: Any) -> Any:
    return kernels.best_products(*_read_only(*arrays))


def _read_only(*arrays: Any) -> list[Any]:
    """Numba would compile once for each mix of mapped and writable arrays."""
    views = [array.view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return views
