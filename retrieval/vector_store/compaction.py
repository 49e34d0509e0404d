"""Tidies indexes, also as the body of a process: Django is not set up when that imports this."""

import logging
import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cbir.library.models import Collection

logger = logging.getLogger(__name__)


def tidy_apart(collection_ids: list[int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    import django

    django.setup()
    from cbir.library.models import Collection

    for collection in Collection.objects.filter(pk__in=collection_ids):
        tidy_indexes(collection)


def tidy_indexes(collection: "Collection") -> None:
    from retrieval.vector_store.index_paths import large_spaces

    for space in large_spaces(collection, collection.images.count()):
        from retrieval.vector_store.index_files import IndexFolder

        try:
            IndexFolder.of(collection, space).tidy()
        except (OSError, collection.DoesNotExist) as error:
            logger.warning("The search index of %s was not tidied: %s", collection, error)
