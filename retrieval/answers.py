"""What a search gives back, and its JSON form."""

from dataclasses import asdict, dataclass
from typing import Any

from cbir.regions.features.outlines import bounds
from cbir.regions.features.regions import Box, Floats, Mask, Size
from retrieval.attention import Attention, Boxed
from retrieval.local_index import Entry
from retrieval.methods import Formula, Method
from retrieval.ranking.scores import Match
from retrieval.salient_objects import ObjectBasis


@dataclass(frozen=True)
class Result:
    entry: Entry
    distance: float
    matches: list[Match]


@dataclass(frozen=True)
class Answer:
    method: Method
    attention: Attention
    size: Size
    mask: Mask
    importance: Floats
    """C_i of each region of `mask`, as this method counts it."""
    results: list[Result]
    notices: list[str]
    object_basis: ObjectBasis | None = None

    @property
    def own_box(self) -> Box | None:
        """The box, where it was a query region of its own rather than weights on the mask."""
        if isinstance(self.attention, Boxed) and self.method.formula is Formula.WEIGHTED:
            return self.attention.box
        return None

    def as_json(self) -> dict[str, Any]:
        query_boxes = [
            self.own_box or bounds(self.mask == region, self.size)
            for region in range(len(self.importance))
        ]
        return {
            "method": self.method.name,
            "attention": self.attention.as_json(),
            "notices": self.notices,
            **({"salient_objects": asdict(self.object_basis)} if self.object_basis else {}),
            "results": [self._result_json(result, query_boxes) for result in self.results],
        }

    def _result_json(self, result: Result, query_boxes: list[Box]) -> dict[str, Any]:
        mask = result.entry.mask

        def match_json(match: Match) -> dict[str, Any]:
            query_box, box = match.boxes or (
                query_boxes[match.query_region],
                bounds(mask == match.region, result.entry.size),
            )
            return {
                "query_region": None if self.own_box else match.query_region,
                "query_box": _rounded(query_box),
                "region": match.region,
                "box": _rounded(box),
                "weight": round(match.weight, 6),
                "distance": round(match.distance, 6),
                "share": round(match.share, 6),
            }

        return {
            "image": result.entry.name,
            "distance": round(result.distance, 6),
            "matches": [match_json(match) for match in result.matches],
        }


def _rounded(box: Box) -> list[float]:
    return [round(value, 1) for value in box]
