"""The rows of the results' CSV file."""

from collections.abc import Iterator

from cbir.lib.csv_text import Cell
from cbir.regions.features.outlines import bounds
from retrieval.search.answers import Answer

MAX_EXPORTED = 1000
COLUMNS = (
    "method",
    "rank",
    "image",
    "distance",
    "match_x",
    "match_y",
    "match_width",
    "match_height",
)


def result_rows(answer: Answer) -> Iterator[list[Cell]]:
    """The match is the region of the result that did most for its rank."""
    for rank, result in enumerate(answer.results, 1):
        entry, place = result.entry, list[Cell]([None] * 4)
        for best in result.matches[:1]:
            box = best.boxes[1] if best.boxes else bounds(entry.mask == best.region, entry.size)
            place = [round(side, 1) for side in box]
        yield [answer.method.name, rank, entry.name, round(result.distance, 6), *place]
