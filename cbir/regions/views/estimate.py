"""The estimate that an admin sees before importing a server folder."""

from collections import Counter
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from cbir.folders.allowed_paths import AllowedPaths
from cbir.folders.forms import NewFolderForm
from cbir.folders.linked_files import open_within
from cbir.folders.views.folders import admins_collection
from cbir.lib.wording import count_of
from cbir.library.imports.discovery import (
    NOT_PHOTOS,
    Exclusions,
    count_reasons,
    found_below,
    list_folder,
    suffix_of,
)
from cbir.regions.import_estimate import estimate_import


def fragment(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = admins_collection(request, collection_id)
    form = NewFolderForm(request.GET)
    if not form.is_valid():
        return HttpResponse("That folder cannot be imported.", "text/plain", status=400)
    root, fence = form.cleaned_data["path"], AllowedPaths()
    listing = list_folder(root, Exclusions(form.cleaned_data["exclusions"]), fence.holds)
    files = [found_below(root, file) for file in listing.files]
    opener = partial(open_within, fence)
    lines = estimate_import(files, collection, linked=form.is_linking, opener=opener).sentences()
    if reasons := Counter(filter(None, (NOT_PHOTOS.get(suffix_of(f)) for f in listing.files))):
        lines.append(f"{count_reasons(reasons)} will be passed over.")
    if listing.excluded:
        lines.append(f"The patterns leave out {count_of(len(listing.excluded), 'item')}.")
    return render(request, "folders/estimate.html", {"lines": lines})
