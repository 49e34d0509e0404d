"""Gathers near-duplicates, such as a burst, behind the best-ranked of them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cbir.regions.describing import regions_of
from cbir.regions.features.regions import Floats
from cbir.regions.models import Description, Descriptor
from retrieval.index.table import Vectors
from retrieval.local_index import LocalIndex
from retrieval.methods import REGIONS_HISTOGRAM, choose_method

NEAR_BY_MODEL = 0.5
NEAR_WITH_COLOUR = 0.8
"""The sum of both distances. The model alone takes any two sunsets for one."""
NEAR_BY_COLOUR_ALONE = 0.2


def folded(index: LocalIndex, ranked: Sequence[int], top: int) -> list[list[int]]:
    """Up to `top` groups of places in `ranked`, which holds image ids."""
    space = choose_method("default", index.coverage(), must_encode=False)[0].space
    snapshot = index.snapshot(space)
    if snapshot is None:
        return [[place] for place in range(min(top, len(ranked)))]
    rows = np.array([snapshot.rows.get(pk, -1) for pk in ranked[: 20 * top + 500]], int)
    wholes, is_free = Vectors(snapshot.table.wholes.rows[rows]), np.ones(len(rows), bool)
    is_learned, groups = space.descriptor == Descriptor.LEARNED, list[list[int]]()

    def colours_apart(first: int, second: int) -> float:
        one, other = (_colours(snapshot.entries[rows[n]].digest) for n in (first, second))
        return float(np.linalg.norm(one - other))

    while len(groups) < top and is_free.any():
        leader = int(is_free.argmax())
        is_free[leader] = False
        apart = wholes.distances_to(wholes.take([leader]))[0]
        is_near = apart < (NEAR_BY_MODEL if is_learned else NEAR_BY_COLOUR_ALONE)
        near = np.flatnonzero(is_near & is_free & (rows >= 0) & (rows[leader] >= 0)).tolist()
        if is_learned:
            near = [n for n in near if apart[n] + colours_apart(leader, n) < NEAR_WITH_COLOUR]
        is_free[near] = False
        groups.append([leader, *near])
    return groups


@lru_cache(2000)
def _colours(digest: str) -> Floats:
    stored = Description.objects.get(original=digest, descriptor=Descriptor.HISTOGRAMS)
    return REGIONS_HISTOGRAM.space.vectors(regions_of(stored).whole)
