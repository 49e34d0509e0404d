"""Keywords, categories and object boxes."""

from typing import Literal

from django.http import HttpRequest
from ninja import File, Form, Router, UploadedFile
from pydantic import BaseModel

from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION
from cbir.library.label_uploads import set_labels
from cbir.library.models import Role

router = Router(tags=["Labels"])


class LabelReceipt(BaseModel):
    notes: list[str]


@router.post(COLLECTION + "/labels", response=LabelReceipt)
def upload_labels(
    request: HttpRequest,
    collection_id: int,
    file: File[UploadedFile],
    kind: Form[Literal["keywords", "objects"]],
    model_labelled: Form[bool] = False,
) -> LabelReceipt:
    """For editors. Replaces the labels of the photos that the file names."""
    collection = collection_for(request, collection_id, Role.EDITOR)
    said = set_labels(collection, file, kind == "objects", model_labelled)
    return LabelReceipt(notes=list(filter(None, said)))
