"""The search page's form: what it offers, the query it makes, and the words for the answer."""

from typing import Any

from django.http import QueryDict

from cbir.wording import count_of
from gaze.analysis.importance import PRINTED_THRESHOLD_MS
from gaze.formats.recording import Source
from gaze.stored import viewings_of
from gaze.targets.relevance import model_of, name_of_relevance
from retrieval.answers import Answer
from retrieval.attention import Boxed, Chosen, Dwell, Reweighted, Targeted
from retrieval.methods import Formula
from retrieval.prediction.attention import Predicted
from retrieval.query import Query, Weighting, parse_query
from retrieval.subjects import Subject

PAGE_SIZE = 24
MOST_RESULTS = 10 * PAGE_SIZE
NO_GAZE = "none"

COMPARISONS = [
    ("whole-image", "Whole image", "The same image model, with no regions or attention."),
    ("regions-histogram", "Colour and texture", "Regions and attention, on histograms."),
    ("ren2015", "Ren 2015, as printed", "The one closest pair of colour regions."),
    ("global-histogram", "Global histogram", "The colour and edges of the whole photo."),
]


def query_from(form: QueryDict) -> Query:
    """A box or clicked regions take the place of gaze. `gaze` is "source:viewer", or "none"."""
    fields: dict[str, Any] = {"method": form.get("method") or None, "top": form.get("top") or None}
    source, _, viewer = form.get("gaze", "").partition(":")
    if box := form.get("box"):
        fields["box"] = box.split(",")
    elif points := form.get("points"):
        fields["points"] = [point.split(",") for point in points.split()]
    elif form.get("gaze") == NO_GAZE:
        fields["fixations"] = []
    elif target := form.get("target"):
        fields |= {"target": target, "source": source or None}
    else:
        fields |= {
            "source": source or None,
            "viewer": viewer or None,
            "task": form.get("task") or None,
            "weighting": form.get("weighting") or None,
        }
    query = parse_query(fields, {"top": PAGE_SIZE})
    return query.model_copy(update={"top": min(query.top, MOST_RESULTS)})


def more_results(query: Query, answer: Answer) -> int | None:
    """The `top` that shows another page, if there may be one."""
    return query.top + PAGE_SIZE if len(answer.results) == query.top < MOST_RESULTS else None


def choices(subject: Subject, form: QueryDict) -> dict[str, Any]:
    viewings = viewings_of(subject.image) if subject.image else None
    rows = list(viewings.values_list("source", "viewer", "task")) if viewings is not None else []
    viewers = {source: sorted({row[1] for row in rows if row[0] == source}) for source in Source}
    marked = form.get("box") or form.get("points")
    return {
        "viewers_by_source": [(source, names) for source, names in viewers.items() if names],
        "tasks": sorted({task for _, _, task in rows} - {""}),
        "gaze": NO_GAZE if marked else form.get("gaze", ""),
        "weightings": _weightings(subject),
        "method": form.get("method") or "default",
        "comparisons": COMPARISONS,
        "keywords": subject.image.keywords.order_by("word") if subject.image else [],
    }


def _weightings(subject: Subject) -> list[tuple[str, str]]:
    model = model_of(subject.image.collection) if subject.image else None
    return [
        (Weighting.DWELL, "Time spent"),
        (Weighting.TARGETS, "Visits to targets"),
        (Weighting.RELEVANCE, name_of_relevance(model).capitalize()),
    ]


def caption(answer: Answer) -> str:
    if answer.method.formula is Formula.WHOLE:
        return "Photos like the whole of this one. This method takes no account of attention."
    match answer.attention:
        case Targeted(number=number, source=source):
            return f"Photos with what is in target {number} of the {source.label}."
        case Predicted() as predicted:
            return predicted.caption
        case Boxed():
            return "Photos with what is in your box."
        case Chosen():
            chosen = count_of(int((answer.importance > 0).sum()), "region")
            return f"Photos with the {chosen} you chose."
        case Dwell(source=source, viewers=viewers, fixations=fixations):
            who = viewers[0] if len(viewers) == 1 else count_of(len(viewers), "viewer")
            if source is Source.GAZE:
                count = count_of(len(fixations), "fixation")
                words = f"Photos with what {who} looked at, from {count}."
            else:
                words = f"Photos that match the {source.label} of {who}."
            if isinstance(answer.attention, Reweighted):
                words += f" Regions are weighted by {answer.attention.weighting}."
            elif answer.method.formula is Formula.PRINTED:
                counted = int((fixations[:, 2] > PRINTED_THRESHOLD_MS).sum())
                words += f" This method counts the {counted:,} over {PRINTED_THRESHOLD_MS} ms."
            return words
    return "Photos like this one, with every region counted equally."
