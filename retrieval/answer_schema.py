"""The types of `Answer.as_json`, for the API's description. A key that is not named here passes."""

from pydantic import BaseModel, ConfigDict

from gaze.formats.recording import Source

Rectangle = tuple[float, float, float, float]


class Open(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class RegionMatch(Open):
    query_image: str | None = None
    """Only for a region that `also` or `avoid` picked."""
    text: str | None = None
    """Only for the region that matched the words."""
    query_region: int | None = None
    query_box: Rectangle | None = None
    region: int | None = None
    box: Rectangle
    """Around the matched region, as x, y, width and height."""
    weight: float
    distance: float
    share: float


class SearchResult(Open):
    image: str
    distance: float
    matches: list[RegionMatch]
    near_duplicates: list[str] = []
    """With `fold`."""


class AttentionUsed(Open):
    kind: str
    """Such as none, fixations, box, points, target or predicted."""
    source: Source | None = None
    viewers: list[str] = []
    fixations: int | None = None
    off_image: int | None = None
    box: Rectangle | None = None
    target: int | None = None


class SearchAnswer(Open):
    method: str
    """The fixed name of the one that answered."""
    attention: AttentionUsed
    notices: list[str]
    results: list[SearchResult]
    """The nearest first."""
