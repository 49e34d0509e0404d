"""How much of a collection is described, kept up to date without counting it all again."""

import threading

from django.db.models import QuerySet

from cbir.library.models import Collection, Image
from cbir.regions.indexing import Coverage, failure_causes, has_description
from cbir.regions.models import Descriptor


class CoverageWatch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._revision = -1
        self._images = 0
        self._unlearned: dict[int, tuple[str, bool]] = {}
        """By image id: its digest, and whether it has histograms."""
        self._awaiting: list[str] = []

    def of(self, collection: Collection) -> Coverage:
        with self._lock:
            if self._revision < collection.revision:
                self._catch_up(collection)
            images, unlearned, awaiting = self._images, len(self._unlearned), self._awaiting
        # An image stops waiting when its job gives up, and that is no change to the collection.
        failed = failure_causes(collection) if awaiting else {}
        return Coverage(images, images - unlearned, sum(each not in failed for each in awaiting))

    def _catch_up(self, collection: Collection) -> None:
        if self._revision < collection.logged_since:
            self._unlearned = _unlearned(collection.images.all())
        else:
            changes = collection.image_changes.filter(revision__gt=self._revision)
            for image_id in changes.values_list("image_id", flat=True):
                self._unlearned.pop(image_id, None)
            self._unlearned |= _unlearned(Image.objects.filter(pk__in=changes.values("image_id")))
        self._awaiting = [digest for digest, has_some in self._unlearned.values() if has_some]
        self._images, self._revision = collection.images.count(), collection.revision


def _unlearned(images: QuerySet[Image]) -> dict[int, tuple[str, bool]]:
    lacking = images.filter(~has_description(Descriptor.LEARNED))
    rows = lacking.values_list("pk", "original", has_description(Descriptor.HISTOGRAMS))
    return {image_id: (digest, has_histograms) for image_id, digest, has_histograms in rows}
