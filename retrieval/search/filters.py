"""Which photos a query's filters let through."""

from django.db.models import Exists, OuterRef, Q

from cbir.lib.wording import count_of
from cbir.library.labels.imports import wait_for_labels
from cbir.library.labels.tables import plain_word
from cbir.library.models import Collection
from gaze.formats.recording import Source
from gaze.models import Viewing
from retrieval.search.query import Query


def passing(collection: Collection, query: Query) -> tuple[list[int] | None, list[str]]:
    """Their ids, or None if there is no filter; and what the user should be told."""
    folder = (query.folder or "").replace("\\", "/").strip("/")
    lookups = {
        "keywords__word": plain_word(query.keyword or ""),
        "category__iexact": query.category,
        "name__istartswith": folder and f"{folder}/",
        "original__taken_on__gte": query.taken_from,
        "original__taken_on__lte": query.taken_to,
    }
    wanted = Q(**{lookup: value for lookup, value in lookups.items() if value})
    if query.has_gaze is not None:
        counted = {"source": Source.GAZE.value, "excluded": False, "fixations__position": 0}
        has_gaze = Q(Exists(Viewing.objects.filter(image=OuterRef("pk"), **counted)))
        wanted &= has_gaze if query.has_gaze else ~has_gaze
    if not wanted:
        return None, []
    if query.keyword or query.category:
        wait_for_labels(collection)
    image_ids, notices = list(collection.images.filter(wanted).values_list("pk", flat=True)), []
    if query.taken_from or query.taken_to:
        undated = collection.images.filter(original__taken_on=None).count()
        notices += [f"Left out for having no date: {count_of(undated, 'photo')}."] * bool(undated)
    return image_ids, notices
