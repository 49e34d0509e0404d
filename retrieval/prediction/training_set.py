"""Chooses the viewings to learn from: a bounded sample, of one source."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet, Window
from django.db.models.functions import RowNumber

from cbir.library.models import Collection
from cbir.regions.models import Descriptor
from gaze.formats.recording import Source
from gaze.models import Fixation, Viewing
from gaze.targets.fits import key_of

VERSION = 1
"""Raise it when the maths changes, and every collection learns again."""
SOURCES = (Source.GAZE, Source.POINTER)
MIN_IMAGES = 24
MAX_IMAGES = 200
MAX_VIEWINGS = 30
"""Of an image."""
MAX_FIXATIONS = 100
"""Of a viewing."""


@dataclass(frozen=True)
class TrainingSet:
    source: Source
    viewings: dict[int, list[int]]
    """Their ids, by image id."""
    viewers: list[str]

    @property
    def key(self) -> str:
        """A stored viewing never changes, so its id stands for its gaze."""
        return key_of(self.viewings, Descriptor.LEARNED, VERSION)


def training_set_due(collection: Collection) -> TrainingSet | None:
    """From the most direct source that is on enough images."""
    for source in SOURCES:
        images = viewed_images(collection, source)
        if len(images) >= MIN_IMAGES:
            return training_set_on(collection, source, images)
    return None


def viewed_images(collection: Collection, source: Source) -> list[int]:
    """Ids in the order of the files' hashes, so that the first few are a fair and steady sample.

    A file with several names comes once, or it could be both learned from and held out.
    """
    viewings = _counted(collection, source).filter(image=OuterRef("pk"))
    images = collection.images.filter(
        Exists(viewings), original__descriptions__descriptor=Descriptor.LEARNED
    )
    return list(dict(images.order_by("original", "-pk").values_list("original", "pk")).values())


def training_set_on(collection: Collection, source: Source, images: list[int]) -> TrainingSet:
    """On the first of `images`. Fingerprints are hashes too, so they sample the viewings."""
    images, viewings, viewers = images[:MAX_IMAGES], defaultdict(list), set()
    place = Window(RowNumber(), partition_by="image", order_by=["fingerprint", "pk"])
    sample = _counted(collection, source).filter(image__in=images).annotate(place=place)
    rows = sample.filter(place__lte=MAX_VIEWINGS).values_list("pk", "image", "viewer")
    for viewing_id, image_id, viewer in sorted(rows):
        viewings[image_id].append(viewing_id)
        viewers.add(viewer)
    return TrainingSet(
        source, {pk: viewings[pk] for pk in images if pk in viewings}, sorted(viewers)
    )


def counted_fixations() -> QuerySet[Fixation]:
    return Fixation.objects.filter(position__lt=MAX_FIXATIONS, duration_ms__gt=0)


def _counted(collection: Collection, source: Source) -> QuerySet[Viewing]:
    return Viewing.objects.filter(
        Exists(counted_fixations().filter(viewing=OuterRef("pk"))),
        session__collection=collection,
        source=source.value,
        excluded=False,
    )
