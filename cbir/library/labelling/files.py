"""Label files of every format: reading one, and putting it on a collection."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from cbir.errors import UserError
from cbir.library import labels
from cbir.library.labelling.coco import Size, read_coco
from cbir.library.labelling.frames import in_upright_pixels
from cbir.library.labels import ImageKeywords, words_in
from cbir.library.models import Collection, ObjectBox
from cbir.library.names import ImageNames
from cbir.library.text_files import MAX_TEXT_BYTES, require_size

_JSON_START = re.compile(rb'[\xef\xbb\xbf\xfe\xff\s]*(\{\s*["}]|\[\s*[{\]])')


class Kind(StrEnum):
    KEYWORDS = "keywords"
    OBJECTS = "objects"


@dataclass(frozen=True)
class LabelFile:
    keywords: dict[str, ImageKeywords] = field(default_factory=dict)
    boxes: dict[str, list[ObjectBox]] = field(default_factory=dict)
    sizes: dict[str, Size] | None = None
    """What the boxes were drawn at. None for a table, whose boxes are upright by definition."""
    has_scores: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    done: str
    notes: list[str]


def read_file(path: Path, kind: Kind) -> LabelFile:
    """CSV, xlsx or COCO JSON."""
    if not _is_json(path):
        if kind is Kind.KEYWORDS:
            return LabelFile(keywords=labels.read_keywords(path))
        return LabelFile(boxes=labels.read_objects(path))
    coco = read_coco(path, with_boxes=kind is Kind.OBJECTS)
    if kind is Kind.KEYWORDS:
        words = {name: ImageKeywords(words_in(";".join(of))) for name, of in coco.labels.items()}
        return LabelFile(keywords=words, has_scores=coco.has_scores, notes=coco.notes)
    return LabelFile({}, coco.boxes, coco.sizes, coco.has_scores, coco.notes)


def read_upload(upload: "UploadedFile[bytes]", kind: Kind) -> LabelFile:
    with TemporaryDirectory() as folder:
        # The readers' messages name the file.
        path = Path(folder) / (re.sub(r"[^\w .-]", "_", upload.name or "")[-60:].strip(" .") or "_")
        with path.open("wb") as file:
            file.write(upload.read(MAX_TEXT_BYTES + 1))
        return read_file(path, kind)


def apply_file(collection: Collection, file: LabelFile, *, model_labelled: bool = False) -> Outcome:
    """Replaces those labels on the photos that the file names. A model's spare a person's."""
    boxes, notes = file.boxes, list(file.notes)
    if file.sizes is not None:
        names = ImageNames(collection)
        boxes, moved = in_upright_pixels(collection, names, boxes, file.sizes)
        notes += moved
        if moved and not any(map(names.find, boxes)):
            raise UserError(" ".join(["No box can be placed on its photo.", *notes]))
    if file.has_scores and not model_labelled:
        notes.append("The annotations have scores, so they are marked as model-labelled.")
    by_model = model_labelled or file.has_scores
    with transaction.atomic():
        names = ImageNames(collection)  # Afresh: a photo may have gone while the files were read.
        if file.keywords:
            unknown = labels.set_keywords(names, file.keywords, model_labelled=by_model)
            kind = "keywords" if any(k.sets_words for k in file.keywords.values()) else "categories"
            done, left_out = labels.describe_setting(kind, len(file.keywords), unknown)
        else:
            unknown = labels.set_objects(names, boxes, model_labelled=by_model)
            done, left_out = labels.describe_setting("object boxes", len(boxes), unknown)
    return Outcome(done, [note for note in (left_out, *notes, *names.notes()) if note])


def _is_json(path: Path) -> bool:
    require_size(path, MAX_TEXT_BYTES)
    with path.open("rb") as file:
        return bool(_JSON_START.match(file.read(4096).replace(b"\0", b"")))
