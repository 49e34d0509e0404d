"""Reads a COCO annotation file."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WrapValidator,
)

from cbir.lib.errors import UserError
from cbir.lib.text_files import read_text
from cbir.lib.wording import count_of, some_of
from cbir.library.labels.edits import tidy
from cbir.library.labels.tables import plain_word
from cbir.library.models import LABEL_LENGTH, ObjectBox

StatedSize = tuple[float, float]
"""Width and height as a file gives them, which need not be whole pixels."""


def _none_if_invalid(value: Any, validate: Callable[[Any], Any]) -> Any:
    with suppress(ValidationError):
        return validate(value)
    return None


_OR_NONE = WrapValidator(_none_if_invalid)
_Id = Annotated[int | str, AfterValidator(str)]
_LARGEST = 1e9
_Pixels = Annotated[float, Field(gt=-_LARGEST, lt=_LARGEST)]
_Label = Annotated[str, AfterValidator(lambda name: plain_word(tidy(name)))]
_Shape = Annotated[type | None, PlainValidator(lambda shape: type(shape) if shape else None)]
"""A dict is a mask and a list is polygons. Their points are most of a file, and are not kept."""


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: _Id
    file_name: str
    width: _Pixels | None = None
    height: _Pixels | None = None


class _Annotation(_Entry):
    """Takes anything, so that a fault costs one annotation and not the file."""

    id: Annotated[_Id | None, _OR_NONE] = None
    image_id: Annotated[_Id | None, _OR_NONE] = None
    category_id: Annotated[_Id | None, _OR_NONE] = None
    attributes: Annotated[dict[str, Any] | None, _OR_NONE] = None
    bbox: Any = None
    score: Any = None
    rotation: Any = None
    angle: Any = None
    segmentation: _Shape = None


class _Category(_Entry):
    id: _Id
    name: _Label


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[Annotated[_Annotation | None, _OR_NONE]]


class _Unusable(Exception):
    """The message follows "Left out 2 annotations"."""


@dataclass
class Coco:
    """By image name. An image with no usable annotation is in none of them."""

    labels: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    boxes: dict[str, list[ObjectBox]] = field(default_factory=lambda: defaultdict(list))
    sizes: dict[str, StatedSize] = field(default_factory=dict)
    """The width and height that the boxes were drawn at, where the file gives them."""
    has_scores: bool = False
    notes: list[str] = field(default_factory=list)


def read_coco(path: Path, *, with_boxes: bool) -> Coco:
    file, coco = _parse(path), Coco()
    images = {image.id: image for image in file.images}
    labels = {category.id: category.name for category in file.categories}
    if any(images[image.id] != image for image in file.images):
        raise UserError(f"{path.name} gives two images the same id.")
    if any(labels[category.id] != category.name for category in file.categories):
        raise UserError(f"{path.name} gives two categories the same id.")
    if not file.annotations:
        raise UserError(f"{path.name} has no annotations.")
    left_out = defaultdict(list)
    for number, entry in enumerate(file.annotations, 1):
        annotation = entry or _Annotation()
        where = f"number {number}" if annotation.id is None else f"id {annotation.id}"
        if annotation.image_id not in images:
            left_out["with a missing or unknown image_id"].append(where)
            continue
        image = images[annotation.image_id]
        name = image.file_name.strip()
        try:
            coco.has_scores |= _has_score(annotation)
            label = _label(annotation, labels)
            box = _box(annotation, label) if with_boxes else None
        except _Unusable as cause:
            left_out[str(cause)].append(f"{where} on {name}")
            continue
        coco.labels[name].add(label)
        if box:
            coco.boxes[name].append(box)
        if image.width and image.height and min(image.width, image.height) >= 1:
            size = image.width, image.height
            if coco.sizes.setdefault(name, size) != size:
                raise UserError(f"{path.name} gives {name} two different sizes.")
    coco.notes = [left_out_note(cause, places) for cause, places in left_out.items()]
    if not coco.labels:
        raise UserError(" ".join([f"No annotation in {path.name} can be used.", *coco.notes]))
    return coco


def left_out_note(cause: str, places: list[str]) -> str:
    return f"Left out {count_of(len(places), 'annotation')} {cause}: {some_of(places, 3)}."


def _has_score(annotation: _Annotation) -> bool:
    if annotation.score is None:
        return False
    _number(annotation.score, "whose score is not a number")
    return True


def _label(annotation: _Annotation, labels: dict[_Id, str]) -> str:
    if annotation.category_id is None or not (label := labels.get(annotation.category_id)):
        raise _Unusable("whose category_id is that of no named category")
    if len(label) > LABEL_LENGTH:
        raise _Unusable(f"whose category's name is over {LABEL_LENGTH} characters")
    return label


def _box(annotation: _Annotation, label: str) -> ObjectBox:
    bbox, malformed = annotation.bbox, "whose bbox is not four numbers"
    if bbox in (None, []):
        raise _Unusable("with no bbox")
    if not isinstance(bbox, list) or len(bbox) not in (4, 5):
        raise _Unusable(malformed)
    x, y, width, height, *fifth = (_number(value, malformed) for value in bbox)
    if fifth:
        raise _Unusable("whose bbox has five numbers, which tools mean in different ways")
    if width <= 0 or height <= 0:
        raise _Unusable("whose bbox has no width or height above 0")
    if turn := math.radians(_turn(annotation)):
        # About the centre, where either direction gives the same enclosing box.
        cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
        across, down = width * cos + height * sin, width * sin + height * cos
        enclosing = x + (width - across) / 2, y + (height - down) / 2, across, down
        x, y, width, height = (round(pixels, 6) for pixels in enclosing)
    return ObjectBox(label=label, x=x, y=y, width=width, height=height)


def _turn(annotation: _Annotation) -> float:
    """The degrees that the bbox has yet to be turned by."""
    degrees = _degrees((annotation.attributes or {}).get("rotation")) % 180
    # FastLabel's bbox already encloses the turned box, and so may that of a box which CVAT made
    # a polygon of. Nothing marks them as such.
    has_polygon = annotation.segmentation is list
    if _degrees(annotation.rotation) or _degrees(annotation.angle) or (degrees and has_polygon):
        raise _Unusable("with a rotation that the bbox may or may not include")
    # A mask is drawn already turned, and its bbox is measured from it.
    return 0 if annotation.segmentation is dict else degrees


def _degrees(value: Any) -> float:
    return 0 if value is None else _number(value, "whose rotation is not a number")


def _number(value: Any, cause: str) -> float:
    """Some tools put their numbers in quotes."""
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and abs(number := float(value)) < _LARGEST:
            return number
    raise _Unusable(cause)


def _parse(path: Path) -> _File:
    try:
        return _File.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = " ".join(str(at + 1 if isinstance(at, int) else at) for at in first["loc"][:3])
        raise UserError(
            f"{path.name} is not COCO JSON, with images, categories and annotations. "
            f"{where and f'At {where}: '}{first['msg']}."
        ) from error
