"""The gaze that would go with a collection, for the page that deletes it."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from cbir.library.models import Collection, Image
from cbir.wording import count_of
from gaze.models import Fixation, ViewerRecord, Viewing


def gazed_among(images: QuerySet[Image], **_: Any) -> QuerySet[Image]:
    return images.filter(Exists(Viewing.objects.filter(image=OuterRef("pk"))))


def gaze_in(collection: Collection, **_: Any) -> list[str]:
    sessions = collection.gaze_sessions.all()
    if not sessions:
        return []
    viewers = ViewerRecord.objects.filter(session__in=sessions).values("viewer").distinct().count()
    fixations = Fixation.objects.filter(viewing__session__in=sessions).count()
    return [
        f"The gaze and pointer data of {count_of(viewers, 'viewer')}: "
        f"{count_of(fixations, 'fixation')} in {count_of(len(sessions), 'session')}, "
        "with the imported files and all that was fitted or learned from them"
    ]
