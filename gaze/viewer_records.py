"""How much gaze each viewer has in a session, and how good it is."""

from dataclasses import dataclass

from django.db.models import Count, OuterRef, Q, Subquery, Sum

from cbir.library.models import Collection
from gaze.models import POOR_SHARE, Fixation, ViewerRecord, Viewing


@dataclass(frozen=True)
class RecordRow:
    record: ViewerRecord
    viewings: int
    fixations: int
    off_image: int
    is_excluded: bool

    @property
    def off_share(self) -> float:
        return self.off_image / (self.off_image + self.fixations or 1)

    @property
    def is_poor(self) -> bool:
        return max(self.off_share, self.record.data_loss or 0) > POOR_SHARE


def record_rows(collection: Collection, **only: object) -> list[RecordRow]:
    """In a fixed number of queries, however many sessions there are."""
    fixations = Fixation.objects.filter(viewing=OuterRef("pk")).values("viewing")
    totals = (
        Viewing.objects.filter(session__collection=collection, **only)
        .values_list("session", "viewer")
        .annotate(
            viewings=Count("pk"),
            on=Sum(Subquery(fixations.annotate(count=Count("pk")).values("count")), default=0),
            off=Sum("off_image"),
            left_out=Count("pk", filter=Q(excluded=True)),
        )
    )
    by_record = {(row[0], row[1]): (row[2], row[3], row[4], row[5] > 0) for row in totals}
    records = ViewerRecord.objects.filter(session__collection=collection, **only).order_by("viewer")
    return [
        RecordRow(record, *by_record.get((record.session_id, record.viewer), (0, 0, 0, False)))
        for record in records
    ]
