"""Benchmarks of what search finds, each method beside the others on the same queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from cbir.errors import UserError
from cbir.library.labels import plain_word
from cbir.library.models import Collection, Image, Keyword, ObjectBox
from cbir.library.names import find_image
from cbir.library.tables import read_table
from retrieval.evaluation.measures import precision, semantic_similarity
from retrieval.query import Query
from retrieval.search import search
from retrieval.subjects import Subject

Item = TypeVar("Item")
Row = dict[str, Any]

COMPARED = ("default", "whole-image", "regions-histogram", "ren2015", "global-histogram")
SMALL_BOX = 0.05
"""As a share of its photo."""


def attended(collection: Collection, queries: Path, limit: int | None) -> list[Row]:
    """Precision at 10 for the object class that a viewer dwelt on most."""
    table = read_table(queries, ["image", "viewer", "label"])
    holders = _images_by_label(collection)
    scores = defaultdict(list)
    rows = list(zip(*(table.texts(name, required=True) for name in table.columns), strict=True))
    for name, viewer, label in _working_through(rows, limit):
        image = find_image(collection, name)
        for method, ranked in _rankings(image, COMPARED, viewer=viewer, top=10):
            scores[method].append(precision(ranked, holders[plain_word(label)], 10))
    return [
        {"method": method, "queries": len(values), "precision_at_10": fmean(values)}
        for method, values in scores.items()
    ]


def boxes(collection: Collection, limit: int | None) -> list[Row]:
    """Precision at 10 for a box's class, where that is in over 10 photos and at most half."""
    holders = _images_by_label(collection)
    most = collection.images.count() / 2
    stored = ObjectBox.objects.filter(image__collection=collection).select_related(
        "image__original"
    )
    usable = [box for box in stored.order_by("pk") if 10 < len(holders[box.label]) <= most]
    scores = defaultdict(list)
    for box in _working_through(usable, limit):
        photo = box.image.original
        is_small = box.width * box.height < SMALL_BOX * photo.width * photo.height
        rectangle = box.x, box.y, box.width, box.height
        for method, ranked in _rankings(box.image, COMPARED[:2], box=rectangle, top=10):
            for group in ("all", "small" if is_small else "large"):
                scores[group, method].append(precision(ranked, holders[box.label], 10))
    return [
        {"boxes": group, "method": method, "queries": len(values), "precision_at_10": fmean(values)}
        for (group, method), values in sorted(scores.items())
    ]


def no_attention(collection: Collection, limit: int | None) -> list[Row]:
    """Keyword similarity S over the first 20 results. Photos with no keywords are left out."""
    keywords = defaultdict(set)
    stored = Keyword.objects.filter(image__collection=collection)
    for image_id, word in stored.values_list("image", "word"):
        keywords[image_id].add(word)
    images = [image for image in collection.images.order_by("name") if image.pk in keywords]
    depth = 20 + collection.images.count() - len(images)
    scores = defaultdict(list)
    for image in _working_through(images if len(images) > 1 else [], limit):
        for method, ranked in _rankings(image, COMPARED, fixations=[], top=depth):
            found = [keywords[other] for other in ranked if other in keywords][:20]
            scores[method].append(fmean(semantic_similarity(keywords[image.pk], k) for k in found))
    return [
        {"method": method, "queries": len(values), "similarity_at_20": fmean(values)}
        for method, values in scores.items()
    ]


def evenly_spaced(items: Sequence[Item], limit: int | None) -> list[Item]:
    if not items:
        raise UserError("The collection lacks the photos, keywords or boxes that this needs.")
    count = min(limit or len(items), len(items))
    return [items[i] for i in np.linspace(0, len(items), count, endpoint=False, dtype=int)]


def _working_through(items: Sequence[Item], limit: int | None) -> Iterator[Item]:
    yield from tqdm(evenly_spaced(items, limit), "Searching", unit="query", mininterval=1)


def _rankings(
    image: Image, methods: Sequence[str], **fields: Any
) -> Iterator[tuple[str, list[int]]]:
    subject = Subject.of_image(image)
    for method in methods:
        answer = search(image.collection, subject, Query(method=method, **fields))
        if answer.notices:
            raise UserError(f"The figures would mislead. {answer.notices[0]}")
        yield method, [result.entry.image_id for result in answer.results]


def _images_by_label(collection: Collection) -> dict[str, set[int]]:
    holders: dict[str, set[int]] = defaultdict(set)
    stored = ObjectBox.objects.filter(image__collection=collection)
    for label, image_id in stored.values_list("label", "image"):
        holders[label].add(image_id)
    if not holders:
        raise UserError(f"{collection} has no object boxes. Add them with import_images --objects.")
    return holders
