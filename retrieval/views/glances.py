"""Takes the page's record of where attention rested among the results."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from cbir.library.access import collection_for
from cbir.library.models import Role
from gaze.analysis.relevance.glances import Glance
from gaze.formats.recording import Source
from gaze.targets.searchers import weigh_and_learn


class ResultsGrid(BaseModel, allow_inf_nan=False):
    """One grid of results. Photos go by id."""

    source: Source
    glances: list[Glance] = Field(min_length=1, max_length=2000)
    up: set[int] = set()
    down: set[int] = set()


@require_POST
def weigh(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    try:
        browsed = ResultsGrid.model_validate_json(request.body)
    except ValidationError as invalid:
        return JsonResponse({"error": invalid.errors()[0]["msg"]}, status=400)
    votes, basis = weigh_and_learn(collection, request.user.pk, **dict(browsed))
    return JsonResponse({"votes": votes, "basis": basis})
