"""How far the demo has come, for the page and the command."""

from dataclasses import dataclass

from cbir.jobs.models import failure_of, unfinished_jobs
from cbir.library.models import Image
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.jobs import stuck_images
from cbir.regions.models import Description, Descriptor
from gaze.models import Viewing
from retrieval.demo.models import JOB_SUBJECT, Demo


@dataclass(frozen=True)
class DemoProgress:
    total: int
    fetched: int
    indexed: int
    has_gaze: bool
    is_fetching: bool
    failure: str
    first_photo: Image | None

    @property
    def is_ready(self) -> bool:
        return self.has_gaze and self.indexed == self.total

    @property
    def is_running(self) -> bool:
        is_indexing = self.has_gaze and self.indexed < self.fetched == self.total
        return not self.failure and (self.is_fetching or is_indexing)


def demo_progress(demo: Demo) -> DemoProgress:
    is_fetching = bool(unfinished_jobs(JOB_SUBJECT))
    demo.refresh_from_db()  # After the jobs, or one that ends meanwhile would seem given up.
    images = list(demo.stored_photos().values())
    described = Description.objects.filter(
        original__in=[image.original_id for image in images],
        descriptor=Descriptor.LEARNED if IMAGE_MODEL.is_ready() else Descriptor.HISTOGRAMS,
    )
    viewings = Viewing.objects.filter(image__in=images)
    return DemoProgress(
        total=demo.photo_count,
        fetched=len(images),
        indexed=described.count(),
        has_gaze=demo.stage == Demo.Stage.STORED and viewings.exists(),
        is_fetching=is_fetching,
        failure=demo.failure or ("" if is_fetching else _given_up(demo, images)),
        first_photo=images[0] if images else None,
    )


def _given_up(demo: Demo, images: list[Image]) -> str:
    """Why a job failed at every attempt, if one did."""
    if cause := failure_of(JOB_SUBJECT):
        return f"OSIE could not be added: {cause}."
    names = {image.name for image in images}
    for name, cause in stuck_images(demo.collection) if demo.collection else []:
        if name in names:
            return f"Could not index {name}: {cause}."
    return ""
