"""Reads a COCO annotation file."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from cbir.errors import UserError
from cbir.library.labelling.editing import tidy
from cbir.library.labels import plain_word
from cbir.library.models import LABEL_LENGTH, ObjectBox
from cbir.library.text_files import read_text

_Id = Annotated[int | str, AfterValidator(str)]
_Pixels = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Label = Annotated[str, AfterValidator(lambda name: plain_word(tidy(name)))]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: _Id
    file_name: str
    width: _Pixels | None = None
    height: _Pixels | None = None


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: list[_Pixels] | None = None
    score: float | None = None


class _Category(_Entry):
    id: _Id
    name: _Label


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


@dataclass
class Coco:
    """By image name. An image with no annotation is in none of them."""

    labels: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    boxes: dict[str, list[ObjectBox]] = field(default_factory=lambda: defaultdict(list))
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The width and height that the boxes were drawn at, where the file gives them."""
    without_box: int = 0
    has_scores: bool = False


def read_coco(path: Path) -> Coco:
    file, coco = _parse(path), Coco()
    images = {image.id: image for image in file.images}
    labels = {category.id: category.name for category in file.categories}
    if any(images[image.id] != image for image in file.images):
        raise UserError(f"{path.name} gives two images the same id.")
    if any(labels[category.id] != category.name for category in file.categories):
        raise UserError(f"{path.name} gives two categories the same id.")
    for number, annotation in enumerate(file.annotations, 1):
        where = f"{path.name}, annotation {number}"
        image, label = images.get(annotation.image_id), labels.get(annotation.category_id)
        if image is None:
            raise UserError(f"{where}: no image has the id {annotation.image_id}.")
        if not label:
            raise UserError(f"{where}: no named category has the id {annotation.category_id}.")
        if len(label) > LABEL_LENGTH:
            raise UserError(f"{where}: its category's name is over {LABEL_LENGTH} characters.")
        if annotation.bbox and len(annotation.bbox) != 4:
            raise UserError(f"{where}: a bbox is four numbers: x, y, width and height.")
        name = image.file_name.strip()
        coco.labels[name].add(label)
        coco.has_scores |= annotation.score is not None
        x, y, width, height = annotation.bbox or [0] * 4
        if width > 0 and height > 0:
            coco.boxes[name].append(ObjectBox(label=label, x=x, y=y, width=width, height=height))
        else:
            coco.without_box += 1
        if image.width and image.height and min(image.width, image.height) >= 1:
            size = image.width, image.height
            if coco.sizes.setdefault(name, size) != size:
                raise UserError(f"{path.name} gives {name} two different sizes.")
    if not coco.labels:
        raise UserError(f"{path.name} has no annotations.")
    return coco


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
