"""Reads keyword and object files, and puts them on a collection's images."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from django.db import transaction

from cbir.errors import UserError
from cbir.library.models import LABEL_LENGTH, Collection, Image, Keyword, ObjectBox, mark_changed
from cbir.library.names import ImageNames
from cbir.library.tables import read_table
from cbir.wording import count_of, some_of

Labels = TypeVar("Labels")


@dataclass
class ImageKeywords:
    words: set[str] = field(default_factory=set)
    category: str | None = None


def plain_word(text: str) -> str:
    """Keywords and labels match regardless of case and spacing."""
    return " ".join(text.lower().split())


def read_keywords(path: Path) -> dict[str, ImageKeywords]:
    table = read_table(path, ["image", "keywords"], ["category"])
    categories = table.texts("category", longest=LABEL_LENGTH)
    by_image: dict[str, ImageKeywords] = defaultdict(ImageKeywords)
    names = table.texts("image", required=True)
    for row, cell in enumerate(table.texts("keywords")):
        words = {plain_word(word) for word in cell.split(";")} - {""}
        if any(len(word) > LABEL_LENGTH for word in words):
            raise table.error(
                row, f"a keyword is over {LABEL_LENGTH} characters; put ; between them"
            )
        by_image[names[row]].words |= words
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
    """Replace the keywords of the images named. Returns the names that match no image."""
    by_id, unknown = _match(names, by_name)
    for image_id, entries in by_id.items():
        Keyword.objects.filter(image_id=image_id).delete()
        words = sorted({word for entry in entries for word in entry.words})
        Keyword.objects.bulk_create(
            Keyword(image_id=image_id, word=word, model_labelled=model_labelled) for word in words
        )
        if (category := entries[-1].category) is not None:
            Image.objects.filter(pk=image_id).update(
                category=category, category_model_labelled=model_labelled
            )
    _mark_changed(by_id)
    return unknown


@transaction.atomic
def set_objects(
    names: ImageNames, by_name: Mapping[str, list[ObjectBox]], *, model_labelled: bool = False
) -> list[str]:
    """Replace the boxes of the images named. Returns the names that match no image."""
    by_id, unknown = _match(names, by_name)
    for image_id, entries in by_id.items():
        ObjectBox.objects.filter(image_id=image_id).delete()
        boxes = [box for entry in entries for box in entry]
        for box in boxes:
            box.image_id, box.model_labelled = image_id, model_labelled
        ObjectBox.objects.bulk_create(boxes)
    _mark_changed(by_id)
    return unknown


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


def _match(
    names: ImageNames, by_name: Mapping[str, Labels]
) -> tuple[dict[int, list[Labels]], list[str]]:
    by_id, unknown = defaultdict(list), []
    for name, labels in by_name.items():
        if image_id := names.find(name):
            by_id[image_id].append(labels)
        else:
            unknown.append(name)
    return by_id, unknown
