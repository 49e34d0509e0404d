"""What the words in a collection's search box find, as a fragment of its page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from cbir.lib.errors import UserError
from cbir.library.access import collection_for
from cbir.library.models import Collection, Role
from retrieval.search.answers import Answer
from retrieval.search.methods import KEYWORDS
from retrieval.search.pipeline import search
from retrieval.search.query import parse_query
from retrieval.views.drawing import Tile, shape_of, tiles
from retrieval.views.params import MAX_RESULTS

AT_FIRST = 12
MORE = 24


@never_cache
def for_member(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.VIEWER)
    return found(request, collection, may_turn_on=collection.role_of(request.user) is Role.OWNER)


def found(request: HttpRequest, collection: Collection, may_turn_on: bool = False) -> HttpResponse:
    """`listed` says that the page lists photos with that name or keyword already."""
    context: dict[str, Any] = {"collection": collection, "may_turn_on": may_turn_on}
    try:
        fields = {"text": request.GET.get("text", ""), "top": request.GET.get("top") or AT_FIRST}
        query = parse_query(fields)
        top, text = min(query.top, MAX_RESULTS), query.text or ""
        if any(map(str.isdigit, text)) and collection.images.filter(name__icontains=text).exists():
            return HttpResponse()  # It is a file's name, and the model would only guess at it.
        answer = search(collection, None, query.model_copy(update={"top": top}))
    except UserError as error:
        context["error"] = str(error).replace("Bad query:", "This cannot be searched for:", 1)
    else:
        by_model = answer.method is not KEYWORDS
        is_shown = by_model or "listed" not in request.GET
        context |= {
            "answer": answer,
            "by_model": by_model,
            "tiles": _with_points(answer) if is_shown else [],
            "more": len(answer.results) == top < MAX_RESULTS and top + MORE,
        }
    return render(request, "retrieval/words.html", context)


def _with_points(answer: Answer) -> list[tuple[Tile, str]]:
    """Each with a point in its matched region, to go on searching with."""
    return [
        (tile, shape_of(entry.mask, entry.size, matches[0].region).point_text if matches else "")
        for tile in tiles(answer, 0)
        for entry, matches in [(tile.result.entry, tile.result.matches)]
    ]
