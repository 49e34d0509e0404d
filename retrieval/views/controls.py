"""What the search page's controls offer."""

from typing import Any

from cbir.library.models import Collection, Keyword
from gaze.formats.recording import Source
from gaze.targets.relevance import model_of, name_of_relevance
from gaze.viewings import viewings_of
from retrieval.prediction.training import predictor_of
from retrieval.search.query import Weighting
from retrieval.search.query_image import QueryImage

MAX_SUGGESTIONS = 500
METHODS_OFFERED = [
    ("default", "Best match", "Regions, weighted by attention."),
    ("whole-image", "Whole image", "The same image model, with no regions or attention."),
    ("regions-histogram", "Colour and texture", "Regions and attention, on histograms."),
    ("ren2015", "Ren 2015, as printed", "The one closest pair of colour regions."),
    ("global-histogram", "Global histogram", "The colour and edges of the whole photo."),
    ("salient-objects", "Salient objects", "The closest pair of objects that stand out."),
    ("first-salient-object", "First salient object", "The object that stands out most."),
]


def choices(collection: Collection, query_image: QueryImage) -> dict[str, Any]:
    image = query_image.image
    rows = list(viewings_of(image).values_list("source", "viewer", "task")) if image else []
    viewers = {source: sorted({row[1] for row in rows if row[0] == source}) for source in Source}
    model, predictor = model_of(collection), predictor_of(collection)
    return {
        "viewers_by_source": [(source, names) for source, names in viewers.items() if names],
        "has_gaze": bool(viewers[Source.GAZE] or viewers[Source.SIMULATED]),
        "can_predict": predictor and predictor.held_out.passed and not viewers[Source.PREDICTED],
        "tasks": sorted({task for _, _, task in rows} - {""}),
        "weightings": [
            (Weighting.DWELL, "Time spent"),
            (Weighting.TARGETS, "Visits to targets"),
            (Weighting.RELEVANCE, name_of_relevance(model).capitalize()),
        ],
        "methods": METHODS_OFFERED,
        "keywords": image.keywords.order_by("word") if image else [],
    }


def suggestions(collection: Collection) -> dict[str, list[str]]:
    """For the filters, by name."""
    words = Keyword.objects.filter(image__collection=collection).values_list("word", flat=True)
    paths = collection.images.filter(name__contains="/").values_list("name", flat=True)
    leaves = {path.rpartition("/")[0] for path in paths}
    splits = (leaf.split("/") for leaf in leaves)
    found = {
        "keyword": set(words.distinct()),
        "category": set(collection.images.values_list("category", flat=True).distinct()),
        "folder": {"/".join(parts[: n + 1]) for parts in splits for n in range(len(parts))},
    }
    return {name: sorted(values - {""})[:MAX_SUGGESTIONS] for name, values in found.items()}
