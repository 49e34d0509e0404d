"""The pages that delete a collection, and that restore or empty what is in the bin."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir.jobs.models import Job, failure_of, progress_of
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of, some_of
from cbir.library.access import binned_collections, collection_for
from cbir.library.bin import deleted_collections, deleted_images
from cbir.library.jobs import emptying_subject, start_emptying
from cbir.library.models import Collection, Image, Role, deletions


def delete(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    if request.method == "POST":
        deleted_collections.move_to_bin(collection)
        messages.success(request, f"{collection} is in the bin.")
        return redirect("library:bin")
    context = {"collection": collection, "contents": deleted_collections.contents_of(collection)}
    return render(request, "library/delete.html", context)


def in_bin(request: HttpRequest, needs: Role = Role.EDITOR) -> QuerySet[Collection]:
    """The collections that they own, and the deleted images of those where they have the role."""
    theirs = Collection.objects.all()
    if not request.user.is_superuser:
        theirs = theirs.filter(members__user__in=[request.user.pk], members__role__gte=needs)
    whole = binned_collections(request).values("pk")
    return Collection.binned.filter(pk__in=whole) | deletions().filter(taken_from__in=theirs)


def listing(request: HttpRequest) -> HttpResponse:
    owned = set(in_bin(request, Role.OWNER).values_list("pk", flat=True))
    covers = Prefetch("images", Image.objects.order_by("name")[:3], to_attr="first_photos")
    listed = in_bin(request).annotate(size=Count("images")).prefetch_related(covers)
    rows = [
        _row(binned) | {"may_empty": binned.pk in owned}
        for binned in listed.select_related("taken_from").order_by("-binned_at")
    ]
    is_busy = any(row.get("progress") and not row["failure"] for row in rows)
    return render(request, "library/bin.html", {"rows": rows, "is_busy": is_busy})


def _row(binned: Collection) -> dict[str, object]:
    if not binned.being_emptied:
        return {"binned": binned}
    subject = emptying_subject(binned)
    progress = progress_of(list(Job.objects.filter(subject=subject)))
    return {"binned": binned, "progress": progress, "failure": failure_of(subject)}


@require_POST
def restore(request: HttpRequest, binned_id: int) -> HttpResponse:
    binned = get_object_or_404(in_bin(request), pk=binned_id)
    if binned.taken_from_id:
        return _restore_photos(request, binned)
    name = deleted_collections.restore(binned)
    if name is None:
        messages.error(request, f"{binned} is already being deleted for good.")
        return redirect("library:bin")
    renamed = "" if name == binned.name else f" Its name was taken meanwhile, so it is now {name}."
    private = " It is private now: publish it again under Manage." if binned.published_at else ""
    messages.success(request, f"{binned} is restored.{renamed}{private}")
    return redirect("library:browse", binned.pk)


def _restore_photos(request: HttpRequest, deletion: Collection) -> HttpResponse:
    try:
        restored = deleted_images.restore_photos(deletion)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("library:bin")
    messages.success(request, f"Restored {count_of(restored.photos, 'photo')}.")
    if renamed := [f"{old} is now {new}" for old, new in restored.renamed.items()]:
        messages.info(request, f"Where a name was taken meanwhile: {some_of(renamed)}.")
    return redirect("library:browse", deletion.taken_from_id)


def empty(request: HttpRequest, binned_id: int) -> HttpResponse:
    binned = get_object_or_404(in_bin(request), pk=binned_id)
    if not in_bin(request, Role.OWNER).filter(pk=binned_id).exists():
        raise PermissionDenied
    if request.method == "POST":
        start_emptying(binned)
        return redirect("library:bin")
    context = {"binned": binned, "contents": deleted_collections.contents_of(binned)}
    return render(request, "library/empty.html", context)
