"""A label file's changes are kept, so that they can wait for a yes and be undone."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cbir.errors import UserError
from cbir.library.labelling.changes import Changes, LabelKind, count_kinds, make_changes
from cbir.library.models import Collection, LabelImport

KEPT_FOR = timedelta(days=30)
_NOUNS = {
    LabelKind.KEYWORD: ("keyword", "keywords"),
    LabelKind.CATEGORY: ("category", "categories"),
    LabelKind.BOX: ("box", "boxes"),
}


def in_words(counts: dict[str, int]) -> str:
    """As in '2 keywords and 1 category'."""
    parts = [f"{n:,} {_NOUNS[LabelKind(kind)][n != 1]}" for kind, n in counts.items() if n]
    return " and ".join(parts) or "no labels"


def undoable(collection: Collection) -> QuerySet[LabelImport]:
    """The latest first."""
    return collection.label_imports.exclude(applied_at=None).order_by("-applied_at", "-pk")


@transaction.atomic
def apply_import(pending: LabelImport, changes: Changes) -> None:
    """It is saved only if it changed something."""
    pending.collection.mark_changed()
    earlier, now = pending.collection.label_imports, timezone.now()
    if pending.pk and not earlier.filter(pk=pending.pk, applied_at=None).delete()[0]:
        return  # It was confirmed twice.
    if made := make_changes(changes):
        earlier.filter(created_at__lt=now - KEPT_FOR).delete()
        pending.changes, pending.applied_at = made.packed(), now
        pending.removed, pending.added = (
            count_kinds(made.lost()),
            count_kinds(made.reversed().lost()),
        )
        pending.save()
    else:
        pending.pk = None


@transaction.atomic
def undo_import(collection: Collection, import_id: int | None = None) -> str:
    """Only the latest can be undone. Naming it makes it safe to ask twice."""
    collection.mark_changed()
    latest = undoable(collection).first()
    if latest is None:
        raise UserError(f"{collection} has no label file to undo.")
    if import_id not in (None, latest.pk):
        raise UserError(f"The latest label file is another: {latest.file_name}.")
    made = make_changes(Changes.unpack(latest.changes).reversed())
    latest.delete()
    back, gone = count_kinds(made.reversed().lost()), count_kinds(made.lost())
    return f"Undid {latest.file_name}: put back {in_words(back)}, and removed {in_words(gone)}."
