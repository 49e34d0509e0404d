"""A section's figures as tables, and its rankings as TREC files."""

from collections.abc import Callable, Iterator
from dataclasses import astuple
from urllib.parse import quote

from cbir.lib.csv_text import Cell
from retrieval.evaluation import report
from retrieval.evaluation.jobs import out_of_date
from retrieval.evaluation.queries import RunQuery
from retrieval.evaluation.results import Results

Sheet = tuple[list[str], Iterator[list[Cell]]]
"""A header, and rows."""


def summary_sheet(results: Results, baseline: str | None) -> Sheet:
    figures = report.summary(results, baseline)
    header = ["method", "answered_by", "measure", "value", "low", "high", "baseline"]
    rows: Iterator[list[Cell]] = (
        [
            *(row.method, row.answered_by, measure, *astuple(mean)),
            *(figures.baseline, *astuple(row.differences[measure])),
        ]
        for row in figures.rows
        for measure, mean in row.measures.items()
    )
    return _marked(results, [*header, "difference", "difference_low", "difference_high"], rows)


def curves_sheet(results: Results, baseline: str | None) -> Sheet:
    """The group is empty for the curves over all queries."""
    groups = {"": None, **results.groups}
    rows: Iterator[list[Cell]] = (
        [group, method, name, depth, *astuple(estimate)]
        for name in report.curve_names(results)
        for group, own in zip(
            groups, report.curves_among(results, name, groups.values()), strict=True
        )
        for method, points in own.by_method.items()
        for depth, estimate in zip(own.depths, points, strict=True)
    )
    return _marked(results, ["group", "method", "measure", "results", "value", "low", "high"], rows)


def queries_sheet(results: Results, baseline: str | None) -> Sheet:
    measures = results.section.measures
    rows: Iterator[list[Cell]] = (
        [*results.name_of(query), ";".join(query.wanted), method, *own]
        for query, values in zip(results.queries, results.values(measures).round(6), strict=True)
        for method, own in zip(results.keys, values.tolist(), strict=True)
    )
    return _marked(results, ["image", "query", "labels", "method", *measures], rows)


SHEETS: dict[str, Callable[[Results, str | None], Sheet]] = {
    "summary": summary_sheet,
    "curves": curves_sheet,
    "queries": queries_sheet,
}


def trec_run(results: Results, method: str) -> Iterator[str]:
    """A query's lines at a time. Scores fall with the rank, so that ties keep their order."""
    names, column = _trec_names(results), results.keys.index(method)
    for position, rankings in results.rankings():
        query, ranking = _trec_query(results, results.queries[position]), rankings[column].tolist()
        yield "".join(
            f"{query} Q0 {names[photo]} {rank} {len(ranking) + 1 - rank} {method}\n"
            for rank, photo in enumerate(ranking, 1)
        )


def trec_qrels(results: Results) -> Iterator[str]:
    """A query's relevant photos at a time."""
    names, judge = _trec_names(results), results.run.labels.judge(results.section)
    for query in results.queries:
        relevant, name = judge.of(query.photo, query.wanted).relevant, _trec_query(results, query)
        yield "".join(f"{name} 0 {names[photo]} 1\n" for photo in relevant.tolist())


def file_stem(results: Results) -> str:
    """A TREC file has no room inside for a caveat, so its name carries them."""
    source = results.run.record.source
    marks = [
        source and source.value,
        results.is_model_labelled and "model-labelled",
        out_of_date(results.run) and "out-of-date",
    ]
    parts = [f"run-{results.run.pk}", results.section.name, *(mark for mark in marks if mark)]
    return "-".join(map(str, parts))


def _marked(results: Results, header: list[str], rows: Iterator[list[Cell]]) -> Sheet:
    """Every row says what it rests on, since rows get copied out of their file."""
    marks: list[Cell] = [
        results.run.record.source or "none",
        str(results.is_model_labelled).lower(),
        ";".join(out_of_date(results.run)),
    ]
    return [*header, "source", "model_labelled", "out_of_date"], (row + marks for row in rows)


def _trec_names(results: Results) -> list[str]:
    """Percent-encoded, since white space separates the fields."""
    return [quote(name) for name in results.run.labels.names]


def _trec_query(results: Results, query: RunQuery) -> str:
    return "|".join(quote(part) for part in results.name_of(query) if part)
