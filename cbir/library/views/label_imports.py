"""Label files in the browser: one that would remove labels asks first, and each can be undone."""

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from cbir.lib.errors import UserError
from cbir.library.access import collection_for
from cbir.library.labels.changes import Changes, LabelKind
from cbir.library.labels.files import Kind, plan_file, read_upload
from cbir.library.labels.imports import apply_import, in_words, undo_import
from cbir.library.models import Collection, Image, LabelImport, Role

MAX_LISTED = 50
_NAMES = {LabelKind.KEYWORD: "keyword", LabelKind.CATEGORY: "category", LabelKind.BOX: "box"}


def receive_file(
    request: HttpRequest, collection: Collection, upload: "UploadedFile[bytes]", kind: Kind
) -> HttpResponse | None:
    """Returns the way to the question, if there is one."""
    by_model = "by_model" in request.POST
    pending, changes = plan_file(collection, read_upload(upload, kind), model_labelled=by_model)
    if changes.lost():
        pending.changes = changes.packed()
        pending.save()
        return redirect("library:label-import", collection.pk, pending.pk)
    _apply(request, pending, changes)
    return None


@never_cache
def page(request: HttpRequest, collection_id: int, import_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    found = collection.label_imports.filter(pk=import_id).first()
    match request.POST.get("action"), found:
        case "undo", None:
            messages.info(request, "That file has been undone.")
        case "undo", _:
            try:
                messages.info(request, undo_import(collection, import_id))
            except UserError as error:
                messages.error(request, str(error))
        case "cancel", _:
            collection.label_imports.filter(pk=import_id, applied_at=None).delete()
        case "apply", None:
            messages.error(request, "That file is no longer waiting. Choose it again.")
        case "apply", LabelImport() as pending:
            _apply(request, pending, Changes.unpack(pending.changes))
        case _, LabelImport(applied_at=None) as pending:
            return _question(request, pending)
    return redirect("library:labels", collection.pk)


def _apply(request: HttpRequest, pending: LabelImport, changes: Changes) -> None:
    apply_import(pending, changes)
    for said in pending.notes:
        messages.info(request, said)


def _question(request: HttpRequest, pending: LabelImport) -> HttpResponse:
    lost = Changes.unpack(pending.changes).lost()
    listed = lost[:MAX_LISTED]
    images = Image.objects.in_bulk([label.image_id for label in listed])
    context = {
        "collection": pending.collection,
        "pending": pending,
        "removed": in_words(pending.removed),
        "added": in_words(pending.added),
        "photos": len({label.image_id for label in lost}),
        "listed": [(images.get(each.image_id, ""), _NAMES[each.kind], each) for each in listed],
        "unlisted": len(lost) - len(listed),
    }
    return render(request, "labels/confirm_file.html", context)
