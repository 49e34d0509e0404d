"""The questions that a run can ask, and the measures of each."""

from dataclasses import dataclass
from typing import Literal

LabelKind = Literal["keywords", "categories", "object boxes"]

MEASURES = {
    "similarity_at_20": "S@20",
    "precision_at_10": "P@10",
    "recall_at_100": "Recall@100",
    "ndcg_at_10": "nDCG@10",
    "map": "mAP",
    "on_object": "On-object rate",
}
CURVE_TITLES = {
    "similarity": "Semantic similarity S",
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "nDCG",
}
_STANDARD = ("precision_at_10", "recall_at_100", "ndcg_at_10", "map")


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    labels: LabelKind
    measures: tuple[str, ...]
    """The first is the headline."""
    meaning: str

    @property
    def asks_for_objects(self) -> bool:
        return self.labels == "object boxes"


KEYWORDS = Section(
    "keywords",
    "Keywords",
    "keywords",
    ("similarity_at_20", *_STANDARD),
    "Each photo is a query. S = 2P / (M + N) is the overlap of its keywords with a result's. "
    "For the other measures, a result is relevant if it shares a keyword.",
)
CATEGORIES = Section(
    "categories",
    "Categories",
    "categories",
    _STANDARD,
    "Each photo is a query. A result is relevant if it is in the same category.",
)
ATTENDED = Section(
    "attended",
    "Attended objects",
    "object boxes",
    _STANDARD,
    "Each viewing is a query. A result is relevant if it holds the object class with the most "
    "dwell. The viewing defines that class, so this shows whether search finds what was attended "
    "to, not whether it was wanted.",
)
BOXES = Section(
    "boxes",
    "Box queries",
    "object boxes",
    (*_STANDARD, "on_object"),
    "Each box is a query. A result is relevant if it holds the box's class. The on-object rate "
    "is the share of the relevant results in the first 10 whose matched region is on that class.",
)
SECTIONS = {section.name: section for section in (KEYWORDS, CATEGORIES, ATTENDED, BOXES)}


def curve_of(measure: str) -> str:
    """The curve that a measure lies on. Precision stands in for those that have none."""
    curve = measure.partition("_at_")[0]
    return curve if curve in CURVE_TITLES else "precision"
