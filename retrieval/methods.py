"""The ranking methods, and which one a collection can answer with."""

from dataclasses import dataclass
from enum import Enum, auto

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.regions.encoder_store import NO_MODEL_NOTICE, encoder_is_ready
from cbir.regions.indexing import Coverage
from cbir.regions.models import Descriptor
from retrieval.spaces import Space


class Formula(Enum):
    WEIGHTED = auto()
    PRINTED = auto()
    WHOLE = auto()
    ALL_OBJECTS = auto()
    FIRST_OBJECT = auto()

    @property
    def uses_attention(self) -> bool:
        return self in (Formula.WEIGHTED, Formula.PRINTED)

    @property
    def uses_objects(self) -> bool:
        return self in (Formula.ALL_OBJECTS, Formula.FIRST_OBJECT)


@dataclass(frozen=True)
class Method:
    name: str
    formula: Formula
    space: Space
    without_model: "Method | None" = None


_LEARNED = Space(Descriptor.LEARNED)
_HISTOGRAMS = Space(Descriptor.HISTOGRAMS)

REN_2015 = Method("ren2015", Formula.PRINTED, _HISTOGRAMS)
GLOBAL_HISTOGRAM = Method("global-histogram", Formula.WHOLE, _HISTOGRAMS)
SALIENT_OBJECTS = Method("salient-objects", Formula.ALL_OBJECTS, _HISTOGRAMS)
FIRST_SALIENT_OBJECT = Method("first-salient-object", Formula.FIRST_OBJECT, _HISTOGRAMS)
REGIONS_HISTOGRAM = Method(
    "regions-histogram", Formula.WEIGHTED, Space(Descriptor.HISTOGRAMS, square_roots=True)
)
REGIONS_DINOV2 = Method("regions-dinov2", Formula.WEIGHTED, _LEARNED)

METHODS = {
    "default": Method(REGIONS_DINOV2.name, Formula.WEIGHTED, _LEARNED, REGIONS_HISTOGRAM),
    "whole-image": Method("whole-image", Formula.WHOLE, _LEARNED, GLOBAL_HISTOGRAM),
    **{m.name: m for m in (REGIONS_DINOV2, REGIONS_HISTOGRAM, REN_2015, GLOBAL_HISTOGRAM)},
    **{m.name: m for m in (SALIENT_OBJECTS, FIRST_SALIENT_OBJECT)},
}

CATCHING_UP_NOTICE = (
    "The image model has not been through every photo yet, so search uses colour and texture "
    "histograms until it has."
)


def choose_method(name: str, coverage: Coverage, must_encode: bool) -> tuple[Method, list[str]]:
    """The method that will answer, and what the user should be told about that choice.

    `must_encode` is whether the query brings pixels that the model has not yet seen.
    """
    method = METHODS[name]
    ready = encoder_is_ready()
    if not coverage.awaiting_model and (ready or not must_encode):
        return method, []
    notice = CATCHING_UP_NOTICE if ready else NO_MODEL_NOTICE
    if method.space != _LEARNED:
        return method, [] if ready else [notice]
    if method.without_model is None:
        raise UserError(f"{name} cannot answer yet. {notice}")
    return method.without_model, [notice]


def learned_spaces(collection: Collection) -> list[Space]:
    """Those that its searches commonly use."""
    return [_LEARNED]
