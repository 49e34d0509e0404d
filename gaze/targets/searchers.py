"""Each searcher's own relevance model, whose labels are their thumbs."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from django.db import transaction

from cbir.library.models import Collection
from gaze.analysis.relevance.glances import Glance, features_by_image, votes_from
from gaze.analysis.relevance.labels import Example
from gaze.analysis.relevance.model import Unit
from gaze.analysis.relevance.scans import Scan
from gaze.analysis.relevance.training import MIN_EXAMPLES, train
from gaze.formats.recording import Source
from gaze.targets.models import Searcher
from gaze.targets.relevance import model_of, name_of_relevance

PAGES_KEPT = 200


def weigh_and_learn(
    collection: Collection,
    user_id: int | None,
    source: Source,
    glances: Sequence[Glance],
    up: Set[int],
    down: Set[int],
) -> tuple[dict[int, float], str]:
    """Votes for the results that have no thumb, and what they rest on.

    The searcher's own model comes first, then the collection's for whole images.
    """
    who: dict[str, Any] = {"collection": collection, "user_id": user_id, "source": source.value}
    searcher = Searcher.objects.filter(**who).first()
    model = (searcher and searcher.relevance_model) or model_of(collection, Unit.IMAGES)
    votes = {pk: vote for pk, vote in votes_from(glances, model).items() if pk not in up | down}
    images, features = features_by_image(glances)
    relevant = [pk in up for pk in images]
    if any(relevant) and not all(relevant):
        with transaction.atomic():
            searcher = Searcher.objects.select_for_update().get_or_create(**who)[0]
            searcher.pages = [*searcher.pages, (features.tolist(), relevant)][-PAGES_KEPT:]
            searcher.save()
        _retrain(searcher)
    basis = name_of_relevance(model)
    return votes, f"{basis}, trained on {model.trained_on}" if model else basis


def _retrain(searcher: Searcher) -> None:
    if len(searcher.pages) >= MIN_EXAMPLES:
        examples = [
            Example(Scan([], np.array(features), None), np.array(relevant))
            for features, relevant in searcher.pages
        ]
        origin = f"a searcher's thumbs and {Source(searcher.source).label}"
        model = train(examples, Unit.IMAGES, origin)
        Searcher.objects.filter(pk=searcher.pk).update(model=model.model_dump(mode="json"))
