"""The distances that photos are ranked by. Lower is better. docs/methods.md has the formulas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cbir.regions.features.regions import Floats
from retrieval.index.table import RegionTable


@dataclass(frozen=True)
class Match:
    """A query region, and the region of a candidate that it was paired with."""

    query_region: int
    region: int
    weight: float
    """C_i of the query region."""
    distance: float
    share: float
    """What the pair adds to the candidate's distance."""
    lead: float
    """How much less it adds than it does for the average candidate: what earned the rank."""


@dataclass(frozen=True)
class Scores:
    distances: Floats
    """(images,)"""
    matches: Callable[[int], list[Match]]
    """The pairs behind one image's distance, the one that did most for it first."""


def whole_distance(whole: Floats, table: RegionTable) -> Scores:
    return Scores(table.wholes.distances_to(whole[None])[:, 0], lambda _: [])


def weighted_distance(
    vectors: Floats, importance: Floats, whole: Floats, whole_share: float, table: RegionTable
) -> Scores:
    """(1 - g) * sum_i C_i * min_j |r_i - r_j|  +  g * |whole - whole'|, with g = `whole_share`.

    `vectors` is (query regions, dimensions), and `importance` holds their C_i.
    """
    attended = np.flatnonzero(importance)
    pairs = table.regions.distances_to(vectors[attended])
    shares = table.smallest_per_image(pairs) * ((1 - whole_share) * importance[attended])
    average_shares = shares.mean(axis=0)
    distances = shares.sum(axis=1) + whole_share * whole_distance(whole, table).distances

    def matches(image: int) -> list[Match]:
        own_pairs = pairs[table.rows_of(image)]
        leads = average_shares - shares[image]
        return [
            Match(
                query_region=int(attended[i]),
                region=int(own_pairs[:, i].argmin()),
                weight=float(importance[attended[i]]),
                distance=float(own_pairs[:, i].min()),
                share=float(shares[image, i]),
                lead=float(leads[i]),
            )
            for i in np.argsort(-leads, kind="stable")
        ]

    return Scores(distances, matches)


def printed_score(
    vectors: Floats, importance: Floats, table: RegionTable, table_importance: Floats
) -> Scores:
    """Ren et al. 2015, equation 2: min_ij |(1 + C_i) r_i - (1 + C_j) r_j|.

    `table_importance` holds C_j for every region of the table.
    """
    pairs = table.regions.distances_to((1 + importance)[:, None] * vectors, 1 + table_importance)
    distances = table.smallest_per_image(pairs.min(axis=1))
    average = float(distances.mean())

    def matches(image: int) -> list[Match]:
        own_pairs = pairs[table.rows_of(image)]
        j, i = map(int, np.unravel_index(own_pairs.argmin(), own_pairs.shape))
        score = float(distances[image])
        return [Match(i, j, float(importance[i]), score, share=score, lead=average - score)]

    return Scores(distances, matches)
