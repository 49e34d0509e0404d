"""Targets and features as CSV, and a relevance model as JSON."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache

from cbir.common.downloads import csv_response
from gaze.analysis.relevance.model import Unit
from gaze.analysis.relevance.scans import image_scans, target_scans
from gaze.analysis.targets.viewing_data import Indices
from gaze.targets import exports, fits, name_suggestions, relevance
from gaze.targets.jobs import out_of_date
from gaze.targets.viewings import by_image, viewing_data, viewings_in
from gaze.targets.views.common import Place, place_of


@never_cache
def targets_csv(request: HttpRequest, collection_id: int) -> HttpResponse:
    place = place_of(request, collection_id)
    stored = fits.fits_in(place.collection, place.source).select_related("image")
    stored = stored.order_by("image__name")
    rows = exports.target_rows(stored, name_suggestions.suggested_names(place.collection, stored))
    name = f"{place.collection}-targets.csv"
    return _wait_for_fits(request, place) or csv_response(name, exports.TARGET_COLUMNS, rows)


@never_cache
def features_csv(request: HttpRequest, collection_id: int) -> HttpResponse:
    place = place_of(request, collection_id)
    unit = Unit.IMAGES if request.GET.get("unit") == Unit.IMAGES else Unit.TARGETS
    if unit is Unit.TARGETS and (refusal := _wait_for_fits(request, place)):
        return refusal
    viewings = viewing_data(viewings_in(place.collection, place.source))
    if unit is Unit.IMAGES:
        scans = image_scans(viewings)
    else:
        on_image, targets = by_image(viewings), dict[int, Indices]()
        for stored in fits.fits_in(place.collection, place.source).select_related("image"):
            targets |= fits.targets_of(stored, on_image.get(stored.image.name, []))
        scans = target_scans(viewings, targets)
    rows = exports.feature_rows(scans, place.source, relevance.model_of(place.collection, unit))
    return csv_response(f"{place.collection}-features-of-{unit}.csv", exports.FEATURE_COLUMNS, rows)


def _wait_for_fits(request: HttpRequest, place: Place) -> HttpResponse | None:
    """A file with some images missing or stale would pass for a whole one."""
    if all(source != place.source for _, source in out_of_date(place.collection)):
        return None
    messages.error(request, "Targets are still being fitted. Download them when that is done.")
    return place.redirect("targets:images")


@never_cache
def model_json(request: HttpRequest, collection_id: int) -> HttpResponse:
    for model in relevance.models_of(place_of(request, collection_id).collection):
        if request.GET.get("unit", model.unit) == model.unit:
            saved_as = content_disposition_header(True, f"relevance-of-{model.unit}.json")
            return HttpResponse(
                model.model_dump_json(indent=1),
                content_type="application/json",
                headers={"Content-Disposition": saved_as},
            )
    raise Http404
