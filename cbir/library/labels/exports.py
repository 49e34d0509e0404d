"""A collection's labels as the plain files that an import reads."""

from collections import defaultdict
from collections.abc import Iterator

from cbir.lib.csv_text import Cell
from cbir.library.labels.tables import BOX_FIELDS
from cbir.library.models import Collection, Keyword, ObjectBox

KEYWORD_COLUMNS = ("image", "category", "keywords")
OBJECT_COLUMNS = ("image", *BOX_FIELDS)


def keyword_rows(collection: Collection, model_labelled: bool) -> Iterator[tuple[Cell, ...]]:
    """A plain file cannot say who made a row, so a model's labels get a file of their own."""
    stored = Keyword.objects.filter(image__collection=collection, model_labelled=model_labelled)
    words = defaultdict(list)
    for image_id, word in stored.order_by("word").values_list("image", "word"):
        words[image_id].append(word)
    columns = "pk", "name", "category", "category_model_labelled"
    for pk, name, category, by_model in collection.images.order_by("name").values_list(*columns):
        category = category if by_model == model_labelled else ""
        if category or pk in words:
            yield name, category, ";".join(words[pk])


def object_rows(collection: Collection, model_labelled: bool) -> Iterator[tuple[Cell, ...]]:
    stored = ObjectBox.objects.filter(image__collection=collection, model_labelled=model_labelled)
    return stored.order_by("image__name", "pk").values_list("image__name", *BOX_FIELDS).iterator()
