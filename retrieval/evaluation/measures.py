"""How good a ranking is."""

from collections.abc import Sequence, Set


def semantic_similarity(first: Set[str], second: Set[str]) -> float:
    """Ren et al. 2015: S = 2P / (M + N), for P shared keywords out of M and N."""
    return 2 * len(first & second) / (len(first) + len(second))


def precision(ranked: Sequence[int], relevant: Set[int], depth: int) -> float:
    """The share of the first `depth` places that hold a relevant image."""
    return sum(image in relevant for image in ranked[:depth]) / depth
