"""The studies that would go with a collection or lose photos, for the pages that delete them."""

from typing import Any

from django.db.models import Count, QuerySet

from cbir.lib.wording import count_of
from cbir.library.models import Collection, Image
from gaze.studies.models import Study


def studies_in(collection: Collection, **_: Any) -> list[str]:
    return [
        f"The study “{study.name}”, with its link and "
        f"{count_of(study.participants.count(), 'participant')}"
        for study in collection.studies.order_by("name")
    ]


def studies_showing(images: QuerySet[Image], **_: Any) -> list[str]:
    studies = Study.objects.filter(images__in=images).annotate(shown=Count("images"))
    return [
        f"{count_of(study.shown, 'photo')} of the study “{study.name}”, with the traces on them"
        for study in studies.order_by("name")
    ]
