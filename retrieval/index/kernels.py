"""The loops that a search of many images spends its time in. They let other threads run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from cbir.regions.features.learned import REGIONS
from retrieval.index.simd import (
    add,
    larger,
    load,
    multiply,
    paired_products,
    prefetch,
    repeated,
    square_root,
    store,
    total,
    widened,
)

LANES = 16
"""Query vectors that one pass serves. Vectors' lengths are multiples of it too."""
TABLE_UNIT = 100
"""A cosine of 1 in a table of int8, which leaves room for estimates that overshoot."""
CACHE_LINE = 64
REGION_STAGES, WHOLE_STAGES = 4, 8

compiled: Callable[[Any], Any] = njit(cache=True, nogil=True)


@compiled
def add_region_estimates(codes: Any, table: Any, weights: Any, floors: Any, distances: Any) -> None:
    _add_estimates(codes.ravel(), table, weights, floors, distances, REGIONS, REGION_STAGES)


@compiled
def add_whole_estimates(codes: Any, table: Any, weights: Any, floors: Any, distances: Any) -> None:
    _add_estimates(codes.ravel(), table, weights, floors, distances, 1, WHOLE_STAGES)


@njit(inline="always")
def _add_estimates(
    codes: Any, table: Any, weights: Any, floors: Any, distances: Any, rows: int, stages: int
) -> None:
    """Add sum_i weight_i * sqrt(2 - 2 * max(cosine_i, floor_i)) to each image's distance.

    `codes` holds an offset into `table` for each image, row and stage. A row's cosines with the
    query vectors are the sum of its entries, and an image's are those of its best rows.
    """
    slope, two = repeated(np.float32(-2 / TABLE_UNIT), LANES), repeated(np.float32(2), LANES)
    zero, each_weight = repeated(np.float32(0), LANES), load(weights, 0, LANES)
    for image in range(len(distances)):
        best = load(floors, 0, LANES)
        for row in range(rows):
            at = (image * rows + row) * stages
            cosines = load(table, codes[np.uintp(at)], LANES)
            for stage in range(1, stages):
                cosines = add(cosines, load(table, codes[np.uintp(at + stage)], LANES))
            best = larger(best, cosines)
        squares = larger(add(multiply(widened(best, np.float32), slope), two), zero)
        distances[image] += total(multiply(square_root(squares), each_weight))


@compiled
def products(rows: Any, queries: Any) -> Any:
    """(rows, queries) dot products of int8 rows with int16 queries."""
    width = rows.shape[1]
    found = np.empty((len(rows), len(queries)), np.float32)
    for row in range(len(rows)):
        for query in range(len(queries)):
            sums = repeated(np.int32(0), 8)
            for at in range(0, width, LANES):
                values = widened(load(rows, row * width + at, LANES), np.int16)
                sums = add(sums, paired_products(values, load(queries, query * width + at, LANES)))
            found[row, query] = total(sums)
    return found


@compiled
def best_products(vectors: Any, scales: Any, images: Any, regions: Any, wholes: Any) -> Any:
    """For each of `images`: the largest product of each of `regions` with its regions, then the
    product of each of `wholes` with its last row; and the checksum of what was read.

    `vectors` is (all images, regions + 1, width) int8, with regions in fours. Queries are int16.
    """
    _, rows, width = vectors.shape
    size = rows * width
    found = np.empty((len(images), len(regions) + len(wholes)), np.float32)
    checksums = np.empty(len(images), np.int32)
    wide = np.empty(size, np.int16)
    lines_a_step = size // (CACHE_LINE * max(1, len(regions)) * (rows // 4)) + 1
    for place, image in enumerate(images):
        checksums[place] = _unpack(vectors, image * size, wide)
        # Memory is slower than the sums, so the next image is fetched a little at each step.
        ahead = images[min(place + 1, len(images) - 1)] * size
        end = ahead + size
        for query in range(len(regions)):
            best = np.float32(-np.inf)
            for row in range(0, rows - 1, 4):
                a = b = c = d = repeated(np.int32(0), 8)
                for _ in range(lines_a_step):
                    prefetch(vectors, min(ahead, end - 1))
                    ahead += CACHE_LINE
                for at in range(0, width, LANES):
                    wanted, first = load(regions, query * width + at, LANES), row * width + at
                    a = add(a, paired_products(wanted, load(wide, first, LANES)))
                    b = add(b, paired_products(wanted, load(wide, first + width, LANES)))
                    c = add(c, paired_products(wanted, load(wide, first + 2 * width, LANES)))
                    d = add(d, paired_products(wanted, load(wide, first + 3 * width, LANES)))
                best = max(
                    max(best, np.float32(total(a)) * scales[image, row]),
                    np.float32(total(b)) * scales[image, row + 1],
                    np.float32(total(c)) * scales[image, row + 2],
                    np.float32(total(d)) * scales[image, row + 3],
                )
            found[place, query] = best
        for query in range(len(wholes)):
            a = repeated(np.int32(0), 8)
            for at in range(0, width, LANES):
                wanted = load(wholes, query * width + at, LANES)
                a = add(a, paired_products(wanted, load(wide, size - width + at, LANES)))
            found[place, len(regions) + query] = total(a) * scales[image, rows - 1]
    return found, checksums


@njit(inline="always")
def _unpack(vectors: Any, start: int, wide: Any) -> Any:
    """Copies an image's rows as int16. Returns Fletcher's kind of sum, which a shift changes."""
    sums = sums_of_sums = repeated(np.int16(0), LANES)
    for at in range(0, len(wide), LANES):
        values = widened(load(vectors, start + at, LANES), np.int16)
        store(wide, at, values)
        sums = add(sums, values)
        sums_of_sums = add(sums_of_sums, sums)
    return total(paired_products(sums_of_sums, sums_of_sums)) + total(widened(sums, np.int32))


@compiled
def sparse_products(starts: Any, columns: Any, values: Any, table: Any, found: Any) -> None:
    """Fill `found`, (up to LANES, rows), with a CSR matrix times `table`, (columns, LANES)."""
    sums = np.empty(LANES, np.float32)
    for row in range(len(starts) - 1):
        even = odd = repeated(np.float32(0), LANES)
        at, end = np.uintp(starts[row]), np.uintp(starts[row + 1])
        one, two = np.uintp(1), np.uintp(2)
        while at + one < end:
            even = add(even, _term(table, columns[at], values[at]))
            odd = add(odd, _term(table, columns[at + one], values[at + one]))
            at += two
        if at < end:
            even = add(even, _term(table, columns[at], values[at]))
        store(sums, 0, add(even, odd))
        for lane in range(len(found)):
            found[lane, row] = sums[lane]


@njit(inline="always")
def _term(table: Any, column: Any, value: Any) -> Any:
    return multiply(load(table, column * LANES, LANES), repeated(value, LANES))
