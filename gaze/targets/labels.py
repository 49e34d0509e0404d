"""What a collection says is relevant: its tasks' target boxes, and whole images that are marked."""

from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q

from cbir.errors import UserError
from cbir.library.labels import plain_word
from cbir.library.models import LABEL_LENGTH, Collection, ObjectBox
from cbir.library.names import ImageNames
from cbir.library.tables import Table
from cbir.regions.features.regions import Box, Size
from cbir.wording import count_of, some_of
from gaze.analysis.relevance.labels import Labels
from gaze.targets.models import RelevantImage

REQUIRED_COLUMNS, OPTIONAL_COLUMNS = ["image"], ["task", "relevant"]
_ANSWERS = dict.fromkeys(("1", "1.0", "yes", "y", "true", "x"), True)
_ANSWERS |= dict.fromkeys(("0", "0.0", "no", "n", "false", ""), False)


def labels_of(collection: Collection) -> Labels:
    boxes: dict[str, dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    stored = ObjectBox.objects.filter(image__collection=collection).exclude(task="").order_by("pk")
    for name, task, *box in stored.values_list("image__name", "task", "x", "y", "width", "height"):
        boxes[name][plain_word(task)].append(Box(*box))
    marked = defaultdict(set)
    marks = RelevantImage.objects.filter(image__collection=collection)
    for name, task in marks.values_list("image__name", "task"):
        marked[name].add(task)
    sizes = collection.images.values_list("name", "original__width", "original__height")
    return Labels(boxes, marked, {name: Size(*size) for name, *size in sizes})


def mark(image_tasks: Iterable[tuple[int, str]]) -> None:
    marks = [RelevantImage(image_id=pk, task=plain_word(task)) for pk, task in image_tasks]
    RelevantImage.objects.bulk_create(marks, ignore_conflicts=True)


def clear_marks(collection: Collection) -> None:
    RelevantImage.objects.filter(image__collection=collection).delete()


def mark_by_word(collection: Collection, word: str, task: str) -> str:
    """Marks the images that have this keyword or category. Returns a message."""
    if not word.strip() or len(task) > LABEL_LENGTH:
        raise UserError(f"Give a keyword, and a task of at most {LABEL_LENGTH} characters.")
    has_it = Q(keywords__word=plain_word(word)) | Q(category__iexact=word.strip())
    image_ids = set(collection.images.filter(has_it).values_list("pk", flat=True))
    if not image_ids:
        raise UserError(f"No image has the keyword or category “{word}”.")
    mark((pk, task) for pk in image_ids)
    return f"Marked {count_of(len(image_ids), 'image')} as relevant."


@transaction.atomic
def mark_from_table(collection: Collection, table: Table) -> str:
    """Replaces the marks of the images that it names. Returns a message."""
    names, finder = table.texts("image", required=True), ImageNames(collection)
    ids = {name: finder.find(name) for name in dict.fromkeys(names)}
    unknown = [name for name, pk in ids.items() if pk is None]
    if len(unknown) == len(ids):
        raise UserError(f"{table.file_name} names no image of {collection}.")
    answers = table.columns.get("relevant", ["yes"] * len(names))
    marks = set()
    for row, task in enumerate(table.texts("task", longest=LABEL_LENGTH)):
        if answers[row].lower() not in _ANSWERS:
            raise table.error(row, f"relevant is {answers[row]!r}, but must be 1, 0, yes or no")
        if _ANSWERS[answers[row].lower()] and (pk := ids[names[row]]):
            marks.add((pk, task))
    for pk in filter(None, ids.values()):
        RelevantImage.objects.filter(image=pk).delete()
    mark(marks)
    message = f"Marked {count_of(len({pk for pk, _ in marks}), 'image')} as relevant."
    return message + (f" Not in the collection: {some_of(unknown)}." if unknown else "")
