"""The pages where owners delete a collection, restore it, or delete it for good."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir.jobs.models import Job, failure_of, progress_of
from cbir.library import binning
from cbir.library.access import binned_collections, collection_for
from cbir.library.emptying import emptying_subject, start_emptying
from cbir.library.models import Collection, Role


def delete(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.OWNER)
    if request.method == "POST":
        binning.move_to_bin(collection)
        messages.success(request, f"{collection} is in the bin.")
        return redirect("library:bin")
    context = {"collection": collection, "contents": binning.contents_of(collection)}
    return render(request, "library/delete.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    rows = [_row(binned) for binned in binned_collections(request).order_by("-binned_at")]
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
    binned = get_object_or_404(binned_collections(request), pk=binned_id)
    name = binning.restore(binned)
    if name is None:
        messages.error(request, f"{binned} is already being deleted for good.")
        return redirect("library:bin")
    renamed = "" if name == binned.name else f" Its name was taken meanwhile, so it is now {name}."
    messages.success(request, f"{binned} is restored.{renamed}")
    return redirect("library:browse", binned.pk)


def empty(request: HttpRequest, binned_id: int) -> HttpResponse:
    binned = get_object_or_404(binned_collections(request), pk=binned_id)
    if request.method == "POST":
        start_emptying(binned)
        return redirect("library:bin")
    context = {"binned": binned, "contents": binning.contents_of(binned)}
    return render(request, "library/empty.html", context)
