"""The page on which an editor gives a photo another file. It names no server path."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from cbir.folders.jobs import start_scan
from cbir.folders.linked_files import file_faults
from cbir.folders.models import ServerFolder
from cbir.folders.relink import relink, require_fit, suggested_for
from cbir.jobs.models import unfinished_jobs
from cbir.lib.errors import UserError
from cbir.library.access import collection_for
from cbir.library.models import Role
from cbir.library.names import find_image


@never_cache
def page(request: HttpRequest, collection_id: int, image_id: int) -> HttpResponse:
    collection = collection_for(request, collection_id, Role.EDITOR)
    image = get_object_or_404(collection.images.select_related("original"), pk=image_id)
    if not (fault := file_faults([image]).get(image.pk)):
        messages.info(request, f"{image} has its file.")
        photo = reverse("library:photo", args=[collection.pk, image.pk])
        is_poll = "HX-Request" in request.headers  # It would take its part from the wrong page.
        return HttpResponseClientRedirect(photo) if is_poll else redirect(photo)
    folder = ServerFolder.objects.filter(files__image=image).first()
    if "rescan" in request.POST and folder and request.user.is_superuser:
        start_scan(folder)
        return redirect(request.path)
    context = {
        "collection": collection,
        "image": image,
        "fault": fault,
        "folder": folder,
        "is_scanning": folder and (folder.needs_settling or unfinished_jobs(folder.job_subject)),
    }
    if name := request.POST.get("to") or request.GET.get("to"):
        try:
            newer = find_image(collection, name.replace("\0", ""))
            if request.method == "POST":
                messages.success(request, relink(image, newer))
                return redirect("library:photo", collection.pk, image.pk)
            require_fit(image, newer)
            return render(request, "folders/relink.html", context | {"newer": newer})
        except UserError as problem:
            context |= {"problem": str(problem), "typed": name}
    return render(request, "folders/relink.html", context | {"suggested": suggested_for(image)})
