"""Reads keyword and object files, and puts them on a collection's images."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from cbir.chunking import chunks
from cbir.errors import UserError
from cbir.library.labelling.storing import store_categories, store_keywords
from cbir.library.models import LABEL_LENGTH, Collection, Keyword, ObjectBox, mark_changed
from cbir.library.names import ImageNames
from cbir.library.tables import MissingColumns, Table, read_table
from cbir.wording import count_of, some_of

Labels = TypeVar("Labels")
Row = TypeVar("Row", Keyword, ObjectBox)
BOX_FIELDS = ("label", "x", "y", "width", "height", "task")


@dataclass
class ImageKeywords:
    words: set[str] = field(default_factory=set)
    category: str | None = None
    sets_words: bool = True
    """False in a file of categories alone."""


def plain_word(text: str) -> str:
    """Keywords and labels match regardless of case and spacing."""
    return " ".join(text.lower().split())


def words_in(text: str) -> set[str]:
    return {plain_word(word) for word in text.split(";")} - {""}


def _keyword_table(path: Path) -> Table:
    try:
        return read_table(path, ["image", "keywords"], ["category"])
    except MissingColumns:
        with suppress(MissingColumns):
            # Any further column may be the keywords under another name.
            if not (table := read_table(path, ["image", "category"])).ignored_columns:
                return table
        raise


def read_keywords(path: Path) -> dict[str, ImageKeywords]:
    table = _keyword_table(path)
    categories = table.texts("category", longest=LABEL_LENGTH)
    by_image: dict[str, ImageKeywords] = defaultdict(ImageKeywords)
    names = table.texts("image", required=True)
    for row, cell in enumerate(table.texts("keywords")):
        words = words_in(cell)
        if any(len(word) > LABEL_LENGTH for word in words):
            raise table.error(
                row, f"a keyword is over {LABEL_LENGTH} characters; put ; between them"
            )
        by_image[names[row]].words |= words
        by_image[names[row]].sets_words = "keywords" in table.columns
        if "category" in table.columns:
            by_image[names[row]].category = categories[row]
    return by_image


def read_objects(path: Path) -> dict[str, list[ObjectBox]]:
    table = read_table(path, ["image", "label", "x", "y", "width", "height"], ["task"])
    labels = table.texts("label", required=True, longest=LABEL_LENGTH)
    tasks = table.texts("task", longest=LABEL_LENGTH)
    rectangles = table.numbers("x", "y", "width", "height")
    by_image: dict[str, list[ObjectBox]] = defaultdict(list)
    for row, name in enumerate(table.texts("image", required=True)):
        x, y, width, height = rectangles[row].tolist()
        if not (width > 0 and height > 0) or math.isnan(x + y):
            raise table.error(row, "a box needs an x and a y, and a width and a height above 0")
        label = plain_word(labels[row])
        by_image[name].append(
            ObjectBox(label=label, x=x, y=y, width=width, height=height, task=tasks[row])
        )
    return by_image


@transaction.atomic
def set_keywords(
    names: ImageNames, by_name: Mapping[str, ImageKeywords], *, model_labelled: bool = False
) -> list[str]:
    """Replace the keywords of the images named. Returns the names that match no image.

    A model's labels replace only a model's.
    """
    by_id, unknown = match(names, by_name)
    _mark_changed(by_id)
    words = {
        image_id: {word for entry in entries for word in entry.words}
        for image_id, entries in by_id.items()
        if any(entry.sets_words for entry in entries)
    }
    for image_ids in chunks(words):
        _replaceable(Keyword.objects.filter(image__in=image_ids), model_labelled).delete()
    store_keywords(words, model_labelled=model_labelled)
    categories = {pk: c for pk, e in by_id.items() if (c := e[-1].category) is not None}
    store_categories(categories, model_labelled=model_labelled, over_people=not model_labelled)
    return unknown


@transaction.atomic
def set_objects(
    names: ImageNames, by_name: Mapping[str, list[ObjectBox]], *, model_labelled: bool = False
) -> list[str]:
    """As `set_keywords`, for boxes."""
    by_id, unknown = match(names, by_name)
    _mark_changed(by_id)
    for image_ids in chunks(by_id):
        stored = ObjectBox.objects.filter(image__in=image_ids)
        _replaceable(stored, model_labelled).delete()
        kept = set(stored.values_list("image", *BOX_FIELDS))
        boxes = []
        for image_id in image_ids:
            for box in chain.from_iterable(by_id[image_id]):
                box.image_id, box.model_labelled = image_id, model_labelled
                if (image_id, *(getattr(box, name) for name in BOX_FIELDS)) not in kept:
                    boxes.append(box)
        ObjectBox.objects.bulk_create(boxes)
    return unknown


def _replaceable(stored: QuerySet[Row], by_model: bool) -> QuerySet[Row]:
    return stored.filter(model_labelled=True) if by_model else stored


def describe_setting(kind: str, named: int, unknown: list[str]) -> tuple[str, str]:
    """What setting labels did, and what it left out. It is an error if it did nothing."""
    if len(unknown) == named:
        raise UserError(f"The {kind} name no image of this collection: {some_of(unknown)}.")
    left_out = f"Left out the {kind} of images that are not there: {some_of(unknown)}."
    done = f"Set the {kind} of {count_of(named - len(unknown), 'image')}."
    return done, left_out if unknown else ""


def _mark_changed(image_ids: Iterable[int]) -> None:
    """The images are all of one collection."""
    mark_changed(Collection.objects.filter(images__in=list(image_ids)[:1]))


def match(
    names: ImageNames, by_name: Mapping[str, Labels]
) -> tuple[dict[int, list[Labels]], list[str]]:
    by_id, unknown = defaultdict(list), []
    for name, labels in by_name.items():
        if image_id := names.find(name):
            by_id[image_id].append(labels)
        else:
            unknown.append(name)
    return by_id, unknown
