"""What a file's labels would change. A blank changes nothing, and each source keeps its own."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from cbir.lib.chunking import chunks
from cbir.library.labels.changes import Changes, Label, LabelKind, stored_labels
from cbir.library.labels.tables import BOX_FIELDS, ImageKeywords
from cbir.library.models import Keyword, ObjectBox


def keyword_labels(image_id: int, entries: list[ImageKeywords], by_model: bool) -> list[Label]:
    words = sorted({word for entry in entries for word in entry.words})
    categories = [entry.category for entry in entries if entry.category]
    return [
        *(Label(image_id, LabelKind.KEYWORD, (word,), by_model) for word in words),
        *(Label(image_id, LabelKind.CATEGORY, (last,), by_model) for last in categories[-1:]),
    ]


def box_labels(image_id: int, boxes: Iterable[ObjectBox], by_model: bool) -> list[Label]:
    values = (tuple(getattr(box, name) for name in BOX_FIELDS) for box in boxes)
    return [Label(image_id, LabelKind.BOX, value, by_model) for value in dict.fromkeys(values)]


def changes_to(given: Mapping[int, list[Label]]) -> Changes:
    """By image id. Only the kinds that an image is given are replaced on it."""
    kinds, changes = {label.kind for own in given.values() for label in own}, Changes()
    for image_ids in chunks(given):
        stored = defaultdict(list)
        for label, _ in stored_labels(image_ids, kinds):
            stored[label.image_id, label.kind].append(label)
        built_in = built_in_keywords(image_ids)
        for image_id in image_ids:
            for kind in LabelKind:
                if new := [label for label in given[image_id] if label.kind is kind]:
                    _compare(stored[image_id, kind], new, built_in, changes)
    return changes


def built_in_keywords(image_ids: list[int]) -> set[Label]:
    """Lookalike's own model, of the Words tab, is a source apart from any file."""
    rows = Keyword.objects.filter(image__in=image_ids, model_labelled=True, maker__isnull=False)
    return {
        Label(image_id, LabelKind.KEYWORD, (word,), True)
        for image_id, word in rows.values_list("image", "word")
    }


def _compare(old: list[Label], new: list[Label], built_in: set[Label], changes: Changes) -> None:
    """Of one kind on one image. What both a person and a model gave is the person's."""
    kind, by_model = new[0].kind, new[0].model_labelled
    own = [label for label in old if label.model_labelled == by_model]
    others = [label for label in old if label.model_labelled != by_model]
    if kind is LabelKind.BOX:
        new = _with_stored_tasks(own, new)
    if kind is LabelKind.CATEGORY and by_model and others:
        return
    wanted, there = set(new), {label.value for label in (old if by_model else own)}
    added = [label for label in new if label.value not in there]
    changes.added.extend(added)
    changes.removed.extend(label for label in own if label not in wanted and label not in built_in)
    values = {label.value for label in added}
    changes.removed.extend(x for x in others if x.value in values or kind is LabelKind.CATEGORY)


def _with_stored_tasks(old: list[Label], new: list[Label]) -> list[Label]:
    """A box whose task is blank in the file stays the target that it is."""
    alike, boxes = defaultdict(list), []
    for label in old:
        alike[label.value[:-1]].append(label)
    for label in new:
        has_task = bool(label.value[-1])
        boxes += [label] if has_task else alike[label.value[:-1]] or [label]
    return list(dict.fromkeys(boxes))
