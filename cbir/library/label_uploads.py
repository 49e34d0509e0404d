"""Sets labels from a file that was sent to a page or to the API."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile

from cbir.library import labels
from cbir.library.models import Collection
from cbir.library.names import ImageNames


def set_labels(
    collection: Collection, upload: "UploadedFile[bytes]", are_boxes: bool, by_model: bool
) -> list[str]:
    names = ImageNames(collection)
    with TemporaryDirectory() as folder:
        # The reader's messages name the file.
        path = Path(folder) / (re.sub(r"[^\w .-]", "_", upload.name or "")[-60:].strip(" .") or "_")
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        if are_boxes:
            boxes = labels.read_objects(path)
            unknown = labels.set_objects(names, boxes, model_labelled=by_model)
            said = labels.describe_setting("object boxes", len(boxes), unknown)
        else:
            words = labels.read_keywords(path)
            unknown = labels.set_keywords(names, words, model_labelled=by_model)
            said = labels.describe_setting("keywords", len(words), unknown)
    return [*said, *names.notes()]
