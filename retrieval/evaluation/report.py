"""A run's figures. The dashboard, the command and the exports all show these."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from cbir.lib.errors import UserError
from retrieval.evaluation import verdicts
from retrieval.evaluation.estimates import RESAMPLES, Estimate
from retrieval.evaluation.jobs import out_of_date
from retrieval.evaluation.models import Run
from retrieval.evaluation.relevance import DEPTHS, Rows
from retrieval.evaluation.results import Results
from retrieval.evaluation.sections import curve_of

USUAL_BASELINE = "whole-image"


@dataclass(frozen=True)
class TableRow:
    method: str
    label: str
    answered_by: str
    control: str | None
    measures: dict[str, Estimate]
    differences: dict[str, Estimate]
    """From the baseline, paired by query."""


@dataclass(frozen=True)
class Summary:
    name: str
    title: str
    model_labelled: bool
    queries: int
    query_photos: int
    left_out: dict[str, int]
    measure: str
    baseline: str
    verdict: str
    attention_verdicts: list[str]
    notes: list[str]
    rows: list[TableRow]


@dataclass(frozen=True)
class Curves:
    measure: str
    depths: list[int]
    by_method: dict[str, list[Estimate]]


def baseline_of(results: Results, asked: str | None) -> str:
    """A section that lacks the one asked for, as box queries lack controls, has the usual one."""
    return next(key for key in (asked, USUAL_BASELINE, results.keys[-1]) if key in results.keys)


def summary(results: Results, baseline: str | None = None, measure: str | None = None) -> Summary:
    section = results.section
    baseline = baseline_of(results, baseline)
    measure = measure if measure in section.measures else section.measures[0]
    values = results.values(section.measures)
    means = results.estimates(values)
    differences = results.estimates(values - values[:, [results.keys.index(baseline)]])
    rows = [
        TableRow(
            each.key,
            each.label,
            each.answered_by,
            each.control,
            dict(zip(section.measures, own_means, strict=True)),
            dict(zip(section.measures, own_differences, strict=True)),
        )
        for each, own_means, own_differences in zip(
            results.contenders, means, differences, strict=True
        )
    ]
    return Summary(
        section.name,
        results.title,
        results.is_model_labelled,
        len(results.queries),
        len(set(results.photos)),
        results.record.left_out,
        measure,
        baseline,
        verdicts.verdict(results, measure, baseline),
        verdicts.attention_verdicts(results, measure),
        results.record.notes,
        rows,
    )


def curve_columns(results: Results, curve: str) -> dict[int, str]:
    """By depth. They end at the first that takes in every candidate."""
    unranked = 0 if results.section.asks_for_objects else results.record.left_out["unlabelled"]
    candidates = results.run.record.photos - unranked - 1
    reached = DEPTHS[: 1 + sum(depth < candidates for depth in DEPTHS)]
    return {depth: f"{curve}_at_{depth}" for depth in reached}


def curves(results: Results, curve: str) -> Curves:
    return next(iter(curves_among(results, curve, [None])))


def curves_among(results: Results, curve: str, groups: Iterable[Rows | None]) -> Iterable[Curves]:
    columns = curve_columns(results, curve)
    values = results.values(list(columns.values()))
    for among in groups:
        by_method = zip(results.keys, results.estimates(values, among), strict=True)
        yield Curves(curve, list(columns), dict(by_method))


def curve_names(results: Results) -> list[str]:
    return list(dict.fromkeys(map(curve_of, results.section.measures)))


def provenance(run: Run) -> dict[str, Any]:
    record = run.record
    return {
        "id": run.pk,
        "started": run.created_at.isoformat(timespec="seconds"),
        "settings": run.settings_json,
        "source": record.source,
        "photos": record.photos,
        "data": record.data,
        "versions": record.versions,
        "resamples": RESAMPLES,
        "out_of_date": out_of_date(run),
    }


def section_json(results: Results, figures: Summary) -> dict[str, Any]:
    groups = results.groups
    by_group = curves_among(results, curve_of(figures.measure), groups.values())
    return asdict(figures) | {
        "curves": [asdict(curves(results, curve)) for curve in curve_names(results)],
        "grouped_by": results.grouped_by,
        "groups": [
            {"name": name, "queries": len(members), "curves": [asdict(own)]}
            for (name, members), own in zip(groups.items(), by_group, strict=True)
        ],
    }


def require_baseline(baseline: str | None, keys: list[str]) -> None:
    if baseline is not None and baseline not in keys:
        known = ", ".join(dict.fromkeys(keys))
        raise UserError(f"The baseline must be in the run. Choose from {known}.")


def run_json(run: Run, sections: list[Results], figures: list[Summary]) -> dict[str, Any]:
    return {
        "collection": run.collection.name,
        "run": provenance(run),
        "verdict": figures[0].verdict,
        "notes": run.record.notes,
        "needs": run.record.needs,
        "sections": list(map(section_json, sections, figures)),
    }
