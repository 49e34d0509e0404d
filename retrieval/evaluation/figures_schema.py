"""The types of `report.run_json`, for the API's description."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from gaze.formats.recording import Source
from retrieval.evaluation.report import Curves, Summary


class Provenance(BaseModel, extra="allow"):
    id: int
    started: str
    settings: dict[str, Any]
    source: Source | None
    photos: int
    data: dict[str, str]
    versions: dict[str, str]
    resamples: int
    out_of_date: list[str]


class GroupFigures(BaseModel):
    name: str
    queries: int
    curves: list[Curves]


@dataclass(frozen=True)
class SectionFigures(Summary):
    curves: list[Curves]
    grouped_by: str | None
    groups: list[GroupFigures]


class RunFigures(BaseModel, extra="allow"):
    collection: str
    run: Provenance
    verdict: str
    notes: list[str]
    needs: dict[str, str]
    sections: list[SectionFigures]
