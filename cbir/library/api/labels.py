"""Keywords, categories and object boxes."""

from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, UploadedFile
from pydantic import BaseModel

from cbir.api.reading import Given
from cbir.library.access import collection_for
from cbir.library.api.access import COLLECTION, IMAGE, image_for
from cbir.library.api.images import LabelledBox
from cbir.library.api.photo_bin import Selection
from cbir.library.labelling import editing
from cbir.library.labelling.files import Kind, apply_file, read_upload
from cbir.library.models import ObjectBox, Role

router = Router(tags=["Labels"])

BOX = IMAGE + "/boxes/{int:box_id}"


class LabelReceipt(BaseModel):
    notes: list[str]


class LabelChange(Selection):
    add_keywords: list[str] = []
    remove_keywords: list[str] = []
    category: str | None = None
    """An empty one clears it."""
    model_labelled: bool = False


class NewBox(Given):
    label: str
    x: float
    y: float
    width: float
    height: float
    task: str = ""
    model_labelled: bool = False


@router.post(COLLECTION + "/labels", response=LabelReceipt)
def upload_labels(
    request: HttpRequest,
    collection_id: int,
    file: File[UploadedFile],
    kind: Form[Kind],
    model_labelled: Form[bool] = False,
) -> LabelReceipt:
    """For editors. CSV, xlsx or COCO JSON. Replaces the labels of the photos that it names."""
    collection = collection_for(request, collection_id, Role.EDITOR)
    outcome = apply_file(collection, read_upload(file, kind), model_labelled=model_labelled)
    return LabelReceipt(notes=[outcome.done, *outcome.notes])


@router.patch(COLLECTION + "/labels", response={204: None})
def edit_labels(request: HttpRequest, collection_id: int, body: LabelChange) -> None:
    """For editors. Changes the keywords or the category of one photo or many."""
    collection, by_model = collection_for(request, collection_id, Role.EDITOR), body.model_labelled
    images = body.images_in(collection)
    with transaction.atomic():
        if removed := ";".join(body.remove_keywords):
            editing.remove_keywords(collection, images, removed)
        if added := ";".join(body.add_keywords):
            editing.add_keywords(collection, images, added, model_labelled=by_model)
        if body.category is not None:
            editing.set_category(collection, images, body.category, model_labelled=by_model)


@router.post(IMAGE + "/boxes", response={201: LabelledBox})
def add_box(request: HttpRequest, collection_id: int, image_id: int, body: NewBox) -> ObjectBox:
    """For editors. It is clipped to the photo."""
    image = image_for(request, collection_id, image_id, Role.EDITOR)
    return editing.save_box(image, ObjectBox(**body.model_dump()))


@router.put(BOX, response=LabelledBox)
def replace_box(
    request: HttpRequest, collection_id: int, image_id: int, box_id: int, body: NewBox
) -> ObjectBox:
    """For editors. The new box has a new id."""
    image = image_for(request, collection_id, image_id, Role.EDITOR)
    old = get_object_or_404(image.boxes, pk=box_id)
    return editing.save_box(image, ObjectBox(**body.model_dump()), replacing=old.pk)


@router.delete(BOX, response={204: None})
def delete_box(request: HttpRequest, collection_id: int, image_id: int, box_id: int) -> None:
    """For editors."""
    image = image_for(request, collection_id, image_id, Role.EDITOR)
    editing.delete_box(image, get_object_or_404(image.boxes, pk=box_id).pk)
