"""Label files of every format: reading one, and working out what it does to a collection."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile

from cbir.lib.errors import UserError
from cbir.lib.text_files import MAX_TEXT_BYTES, require_size
from cbir.lib.wording import count_of, some_of
from cbir.library.labels import tables
from cbir.library.labels.changes import Changes, count_kinds
from cbir.library.labels.coco import StatedSize, read_coco
from cbir.library.labels.diff import box_labels, changes_to, keyword_labels
from cbir.library.labels.frames import in_upright_pixels
from cbir.library.labels.imports import wait_for_labels
from cbir.library.labels.tables import ImageKeywords, words_in
from cbir.library.models import Collection, LabelImport, ObjectBox
from cbir.library.names import ImageNames, clean_name

_JSON_START = re.compile(rb'[\xef\xbb\xbf\xfe\xff\s]*(\{\s*["}]|\[\s*[{\]])')


class Kind(StrEnum):
    KEYWORDS = "keywords"
    OBJECTS = "objects"


@dataclass(frozen=True)
class LabelFile:
    name: str
    keywords: dict[str, ImageKeywords] = field(default_factory=dict)
    boxes: dict[str, list[ObjectBox]] = field(default_factory=dict)
    sizes: dict[str, StatedSize] | None = None
    """What the boxes were drawn at. None for a table, whose boxes are upright by definition."""
    has_scores: bool = False
    notes: list[str] = field(default_factory=list)


def read_file(path: Path, kind: Kind) -> LabelFile:
    """CSV, xlsx or COCO JSON."""
    name = clean_name(path.name)
    if not _is_json(path):
        if kind is Kind.KEYWORDS:
            return LabelFile(name, keywords=tables.read_keywords(path))
        return LabelFile(name, boxes=tables.read_objects(path))
    coco = read_coco(path, with_boxes=kind is Kind.OBJECTS)
    if kind is Kind.KEYWORDS:
        words = {key: ImageKeywords(words_in(";".join(of))) for key, of in coco.labels.items()}
        return LabelFile(name, words, has_scores=coco.has_scores, notes=coco.notes)
    return LabelFile(name, {}, coco.boxes, coco.sizes, coco.has_scores, coco.notes)


def read_upload(upload: "UploadedFile[bytes]", kind: Kind) -> LabelFile:
    with TemporaryDirectory() as folder:
        # The readers' messages name the file.
        path = Path(folder) / (re.sub(r"[^\w .-]", "_", upload.name or "")[-60:].strip(" .") or "_")
        with path.open("wb") as file:
            file.write(upload.read(MAX_TEXT_BYTES + 1))
        return read_file(path, kind)


def plan_file(
    collection: Collection, file: LabelFile, *, model_labelled: bool = False
) -> tuple[LabelImport, Changes]:
    """It changes and saves nothing. `imports.apply_import` takes the two."""
    wait_for_labels(collection)
    names, boxes, notes = ImageNames(collection), file.boxes, list(file.notes)
    if file.sizes is not None:
        boxes, moved = in_upright_pixels(collection, names, boxes, file.sizes)
        notes += moved
        if moved and not any(map(names.find, boxes)):
            raise UserError(" ".join(["No box can be placed on its photo.", *notes]))
    if file.has_scores and not model_labelled:
        notes.append("The annotations have scores, so they are marked as model-labelled.")
    by_model = model_labelled or file.has_scores
    if file.keywords:
        kind = "keywords" if any(each.words for each in file.keywords.values()) else "categories"
        entries, unknown = tables.match(names, file.keywords)
        given = {pk: keyword_labels(pk, own, by_model) for pk, own in entries.items()}
    else:
        kind = "object boxes"
        drawn, unknown = tables.match(names, boxes)
        given = {pk: box_labels(pk, chain(*own), by_model) for pk, own in drawn.items()}
    if not given:
        raise UserError(f"The {kind} name no image of this collection: {some_of(unknown)}.")
    if unknown:
        notes.insert(0, f"Left out the {kind} of images that are not there: {some_of(unknown)}.")
    done = f"Set the {kind} of {count_of(sum(map(bool, given.values())), 'image')}."
    changes = changes_to(given)
    pending = LabelImport(
        collection=collection,
        file_name=file.name,
        removed=count_kinds(changes.lost()),
        added=count_kinds(changes.reversed().lost()),
        notes=[done, *notes, *names.notes()],
    )
    return pending, changes


def _is_json(path: Path) -> bool:
    require_size(path, MAX_TEXT_BYTES)
    with path.open("rb") as file:
        return bool(_JSON_START.match(file.read(4096).replace(b"\0", b"")))
