"""The rows of a study's two CSV files."""

from collections.abc import Iterator

from django.db.models import Value

from cbir.lib.csv_text import Cell
from gaze.analysis.onsets import Timing
from gaze.formats.recording import Source
from gaze.models import Fixation
from gaze.studies.models import Study, Trial

TRACE_COLUMNS = (
    *("image", "viewer", "task", "trial", "source", "mode", "trial_ms", "shown_width"),
    *("time_ms", "bubble_x", "bubble_y", "device"),
)


def point_rows(study: Study) -> Iterator[tuple[Cell, ...]]:
    """A plain gaze file's, without excluded viewers."""
    points = Fixation.objects.filter(viewing__session__study=study, viewing__excluded=False)
    viewing = (f"viewing__{name}" for name in ("image__name", "viewer", "task", "trial", "source"))
    ordered = points.order_by("viewing__viewer", "viewing", "position")
    columns = *viewing, "x", "y", "onset_ms", "duration_ms"
    return ordered.values_list(*columns, Value(Timing.RECORDED.value), "viewing").iterator()


def trace_rows(study: Study) -> Iterator[list[Cell]]:
    """Every sample as it was sent. A trial that has none gets one row without."""
    trials = Trial.objects.filter(
        participant__study=study, is_done=True, image__collection=study.collection_id
    )
    columns = "image__name", "participant__viewer", "participant__task", "number", "trace"
    rows = trials.order_by("participant", "number").values_list(*columns)
    for *heading, trace in rows.iterator(chunk_size=20):
        shown = Source.POINTER.value, study.mode, trace["duration_ms"], trace["shown_width"]
        for sample in trace["samples"] or [[None] * 4]:
            yield [*heading, *shown, *sample]
