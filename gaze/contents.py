"""The gaze that would go with a collection or with photos, for the pages that delete them."""

from typing import Any

from django.db.models import QuerySet

from cbir.lib.wording import count_of
from cbir.library.models import Collection, Image
from gaze.models import Fixation, ViewerRecord, Viewing


def gaze_in(collection: Collection, **_: Any) -> list[str]:
    sessions = collection.gaze_sessions.all()
    if not sessions:
        return []
    viewers = ViewerRecord.objects.filter(session__in=sessions).values("viewer").distinct().count()
    fixations = Fixation.with_bin.filter(viewing__session__in=sessions).count()
    return [
        f"The gaze and pointer data of {count_of(viewers, 'viewer')}: "
        f"{count_of(fixations, 'fixation')} in {count_of(len(sessions), 'session')}, "
        "with the imported files and all that was fitted or learned from them"
    ]


def gaze_on_photos(images: QuerySet[Image], **_: Any) -> list[str]:
    viewings = Viewing.with_bin.filter(image__in=images)
    if not (viewers := viewings.values("viewer").distinct().count()):
        return []
    fixations = Fixation.with_bin.filter(viewing__in=viewings).count()
    return [
        f"The gaze and pointer data of {count_of(viewers, 'viewer')}: "
        f"{count_of(fixations, 'fixation')} in {count_of(viewings.count(), 'viewing')}, "
        "with the targets that were fitted to them"
    ]
