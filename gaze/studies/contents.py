"""The studies that would go with a collection, for the page that deletes it."""

from typing import Any

from cbir.library.models import Collection
from cbir.wording import count_of


def studies_in(collection: Collection, **_: Any) -> list[str]:
    return [
        f"The study “{study.name}”, with its link and "
        f"{count_of(study.participants.count(), 'participant')}"
        for study in collection.studies.order_by("name")
    ]
