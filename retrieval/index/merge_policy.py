"""Which segments to write anew, so that there are few, all coded, with little that is gone."""

from collections.abc import Sequence

from retrieval.index.segment import Segment

LARGEST_SEGMENT = 50_000
"""Bounds the memory and the time of one merge."""
SMALLEST_CODED = 1000


def next_merge(segments: Sequence[Segment]) -> list[Segment]:
    """Those that should become one. Sizes double, so an image is coded only a few times."""
    by_size = sorted(segments, key=len)
    chosen: list[Segment] = []
    for segment in by_size:
        size = sum(map(len, chosen))
        if 2 * size >= len(segment) and size + len(segment) <= LARGEST_SEGMENT:
            chosen.append(segment)
        elif len(chosen) < 2:
            chosen = [segment]
    if len(chosen) > 1:
        return chosen
    return [segment for segment in by_size if _is_untidy(segment)][:1]


def merge(segments: list[Segment]) -> Segment:
    merged = Segment.merged(segments)
    return merged.coded() if len(merged) >= SMALLEST_CODED else merged


def _is_untidy(segment: Segment) -> bool:
    lacks_codes = segment.region_code is None and len(segment) >= SMALLEST_CODED
    return lacks_codes or 3 * len(segment.gone) > len(segment)
