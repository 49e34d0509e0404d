"""Which collections have index files, and where."""

from pathlib import Path

from django.conf import settings

from cbir.library.models import Collection
from retrieval.methods import learned_spaces
from retrieval.spaces import Space

MOST_SCANNED = 6000
"""Images whose vectors are kept in memory and scanned: about 160 MB, and 25 ms."""
MOST_SCANNED_WITH_WORDS = 1000
"""Those vectors are longer, and a collection has two more spaces of them."""


def is_large(images: int, space: Space) -> bool:
    return space.is_learned and images > (
        MOST_SCANNED_WITH_WORDS if space.takes_words else MOST_SCANNED
    )


def large_spaces(collection: Collection, images: int) -> list[Space]:
    return [space for space in learned_spaces(collection) if is_large(images, space)]


def indexes_folder() -> Path:
    return settings.CACHE_DIR / "indexes"


def folder_of(collection: Collection) -> Path:
    """The time tells apart collections that have had the same id."""
    return indexes_folder() / f"{collection.pk}-{collection.created_at:%Y%m%d%H%M%S%f}"
