"""Finds collections and images by the names that people type."""

import os
import unicodedata
from collections import defaultdict
from pathlib import PurePosixPath

from cbir.errors import UserError
from cbir.library.models import LABEL_LENGTH, Collection, Image
from cbir.wording import some_of


def clean_name(name: str) -> str:
    """One Unicode form, and no bytes that a file name may hold but a database may not."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def find_collection(name: str) -> Collection:
    if collection := Collection.objects.filter(name=clean_name(name).strip()).first():
        return collection
    names = list(Collection.objects.order_by("name").values_list("name", flat=True))
    hint = f"There are: {some_of(names, 20)}." if names else "Create it with import_images."
    raise UserError(f"There is no collection named {name!r}. {hint}")


def find_or_create_collection(name: str) -> Collection:
    name = clean_name(name).strip()
    if not 0 < len(name) <= LABEL_LENGTH:
        raise UserError(f"A collection's name needs 1 to {LABEL_LENGTH} characters.")
    return Collection.objects.get_or_create(name=name)[0]


class ImageNames:
    """Matches a name exactly or, where only one image fits, despite case, folders or suffix."""

    def __init__(self, collection: Collection) -> None:
        self._ids = dict(collection.images.values_list("name", "pk"))
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for name in self._ids:
            endings = _endings(name)
            self._by_path[endings[0]].append(name)
            for ending in {*endings, *(e.removesuffix(PurePosixPath(e).suffix) for e in endings)}:
                self._by_ending[ending].append(name)

    def find(self, name: str) -> int | None:
        """The image's id. A name that fits several images is an error."""
        name = clean_name(name)
        if name in self._ids:
            return self._ids[name]
        path, *shorter = _endings(name)
        fits = (
            self._by_path.get(path)
            or self._by_ending.get(path)
            or next((self._by_path[end] for end in shorter if end in self._by_path), [])
        )
        if len(fits) > 1:
            raise UserError(
                f"{name!r} could be {some_of(sorted(fits))}. Use the image's full name."
            )
        return self._ids[fits[0]] if fits else None


def find_image(collection: Collection, name: str) -> Image:
    images = collection.images.select_related("original")
    if image := images.filter(name=clean_name(name)).first():
        return image
    if image_id := ImageNames(collection).find(name):
        return images.get(pk=image_id)
    raise UserError(f"{collection} has no image named {name!r}.")


def _endings(name: str) -> list[str]:
    """'A/b.jpg' gives ['a/b.jpg', 'b.jpg']."""
    parts = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
