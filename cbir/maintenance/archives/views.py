from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache

from cbir.jobs.models import failure_of
from cbir.lib.errors import UserError
from cbir.library.access import collection_for
from cbir.library.imports.zip_files import MAX_ZIP_BYTES
from cbir.library.models import LABEL_LENGTH, Role
from cbir.library.names import relative_name
from cbir.library.views.manage import NameForm
from cbir.maintenance.archives.exporter import file_name_for
from cbir.maintenance.archives.jobs import start_import, stream_export
from cbir.maintenance.archives.models import Transfer


class ImportForm(NameForm):
    archive = forms.FileField(widget=forms.FileInput({"accept": ".zip"}))
    name = forms.CharField(
        label="Name, if not the archive's", max_length=LABEL_LENGTH, required=False
    )
    field_order = ["archive", "name"]


@never_cache
def export(request: HttpRequest, collection_id: int) -> HttpResponseBase:
    """A POST is the download. A GET is a fragment that says how it is going."""
    collection = collection_for(request, collection_id, Role.OWNER)
    if request.method != "POST":
        own = Transfer.objects.filter(collection=collection, owner_id=request.user.pk, file_name="")
        return render(request, "archives/export_state.html", {"transfer": own.first()})
    try:
        pieces = stream_export(collection, request.user.pk)
    except UserError:
        return HttpResponse(status=204)  # The page stays, and its fragment gives the cause.
    disposition = content_disposition_header(True, file_name_for(collection))
    headers = {"Content-Disposition": disposition, "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(pieces, content_type="application/zip", headers=headers)


def upload(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        file = form.cleaned_data["archive"]
        transfer = Transfer(
            owner_id=request.user.pk,
            file_name=relative_name(file.name)[:LABEL_LENGTH],
            name=form.cleaned_data["name"],
            trusted=request.user.is_superuser and "trusted" in request.POST,
        )
        try:
            start_import(transfer, file.file)
            return redirect("transfer:importing", transfer.pk)
        except UserError as error:
            form.add_error(None, str(error))
    context = {"form": form, "most_gigabytes": MAX_ZIP_BYTES // 2**30}
    return render(request, "archives/import.html", context)


@never_cache
def importing(request: HttpRequest, transfer_id: UUID) -> HttpResponse:
    transfer = get_object_or_404(Transfer, pk=transfer_id, owner_id=request.user.pk)
    if transfer.state == Transfer.State.UNDER_WAY and (cause := failure_of(transfer.job_subject)):
        transfer.state, transfer.message = Transfer.State.FAILED, f"The import failed: {cause}."
    return render(request, "archives/importing.html", {"transfer": transfer})
