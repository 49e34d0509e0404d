"""The queries on which two contenders differ most, with both rows of results."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from cbir.library.models import Image
from cbir.regions.features.regions import Floats
from retrieval.evaluation import report
from retrieval.evaluation.evidence import Evidence
from retrieval.evaluation.pages import choosing
from retrieval.evaluation.plan import evidence_for
from retrieval.evaluation.queries import RunQuery
from retrieval.evaluation.results import Results
from retrieval.evaluation.sections import KEYWORDS

CARDS_A_PAGE = 4
RESULTS_SHOWN = 10
MOST_FIXATIONS_DRAWN = 400


class Tile(NamedTuple):
    image_id: int
    name: str
    labels: list[str]
    similarity: float


class Strip(NamedTuple):
    label: str
    value: float
    tiles: list[Tile]


@dataclass(frozen=True)
class Card:
    image: Image
    query: RunQuery
    difference: float
    strips: list[Strip]
    fixations: list[list[float]]
    """x, y and radius."""
    search: str
    """The query string that opens it on the search page."""


@never_cache
def queries(request: HttpRequest, collection_id: int, run_id: int) -> HttpResponse:
    run = choosing.visible_run(request, collection_id, run_id)
    if not run.has_results:
        return redirect("evaluation:run", collection_id, run_id)
    context, results = choosing.run_context(request, run), choosing.chosen_results(request, run)
    measure = choosing.chosen_measure(request, results.section)
    method = choosing.one_of(results.keys, request.GET.get("method"))
    usual = f"{method}.none", report.baseline_of(results, None)
    against = choosing.one_of(results.keys, request.GET.get("against"), *usual)
    differences = results.differences(method, against, [measure])[:, 0].round(6)
    sides = _extremes(results, differences), _extremes(results, -differences)
    pages = Paginator(range(max(map(len, sides))), CARDS_A_PAGE)
    page = pages.get_page(request.GET.get("page"))
    # The viewings are not kept with a run, so they are drawn only while they are as they were.
    evidence = None
    if not {"photos", "viewings"} & set(context["changes"]):
        evidence = evidence_for(run.collection, run.settings, results.contenders)
    helped, hurt = (
        _cards(
            results, [side[i] for i in page if i < len(side)], [method, against], measure, evidence
        )
        for side in sides
    )
    context |= {
        "results": results,
        "measures": choosing.measure_names(results.section),
        "measure": measure,
        "measure_name": choosing.measure_names(results.section)[measure],
        "method": results.contender(method),
        "against": results.contender(against),
        "counts": [
            int(found.sum()) for found in (differences > 0, differences < 0, differences == 0)
        ],
        "sides": {"Helped most": helped, "Hurt most": hurt},
        "shows_similarity": results.section is KEYWORDS,
        "page": page,
    }
    return render(request, "evaluation/queries.html", context)


def _extremes(results: Results, differences: Floats) -> list[int]:
    """The queries above 0, the highest first, and one a photo: its viewings tend to agree."""
    by_photo: dict[int, int] = {}
    for position in np.argsort(-differences, kind="stable").tolist():
        if differences[position] > 0:
            by_photo.setdefault(results.queries[position].photo, position)
    return list(by_photo.values())


def _cards(
    results: Results, positions: list[int], keys: list[str], measure: str, evidence: Evidence | None
) -> list[Card]:
    labels, rankings = results.run.labels, dict(results.rankings(positions))
    judge, values = labels.judge(results.section), results.values([measure])[..., 0]
    words = labels.by_kind[results.section.labels]
    images = results.run.collection.images.select_related("original")
    cards = []
    for position in positions:
        query = results.queries[position]
        if not (image := images.filter(pk=labels.image_ids[query.photo]).first()):
            continue
        similarity = judge.of(query.photo, query.wanted).similarity
        first, second = (
            Strip(
                results.contenders[column].label,
                values[position, column],
                [
                    Tile(labels.image_ids[row], labels.names[row], words[row], similarity[row])
                    for row in rankings[position][column, :RESULTS_SHOWN].tolist()
                ],
            )
            for column in map(results.keys.index, keys)
        )
        marks, search = _circles(query, evidence), _search_address(results, query, evidence)
        cards.append(Card(image, query, first.value - second.value, [first, second], marks, search))
    return cards


def _circles(query: RunQuery, evidence: Evidence | None) -> list[list[float]]:
    if query.box or not evidence:
        return []
    fixations = evidence.fixations(query.photo, query.viewing)
    fixations = fixations[:: 1 + len(fixations) // MOST_FIXATIONS_DRAWN]
    unit = max(evidence.photos[query.photo].size) / (120 if query.viewing is None else 45)
    radii = np.sqrt(fixations[:, 2].clip(40, 1500) / 250) * unit
    return np.column_stack([fixations[:, :2], radii]).round(1).tolist()


def _search_address(results: Results, query: RunQuery, evidence: Evidence | None) -> str:
    if query.box:
        return urlencode({"box": ",".join(map(str, query.box))})
    if not evidence:
        return ""
    if not evidence.source:
        return "gaze=none"
    viewer, task = "", results.run.settings.task or ""
    if query.viewing is not None:
        viewer, task, *_ = evidence.scanpaths[query.photo][query.viewing]
    return urlencode({"gaze": f"{evidence.source}:{viewer}", "task": task})
